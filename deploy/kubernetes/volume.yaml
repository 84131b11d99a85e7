# Checkpoints, savepoints and the JobManager's records. It must support flock, as NFSv4 does.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: weir-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
