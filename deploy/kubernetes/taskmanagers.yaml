# Keep taskmanager.memory.process.size equal to the memory limit, and one slot for each core.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir-taskmanager
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: taskmanager}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: taskmanager}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 9999
        fsGroup: 9999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: taskmanager
          image: weir
          command: [weir-taskmanager]
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - name: FLINK_PROPERTIES
              value: |
                jobmanager.rpc.address: weir-jobmanager
                taskmanager.host: ${POD_IP}
                taskmanager.numberOfTaskSlots: 2
                taskmanager.memory.process.size: 2 gb
          ports:
            - {name: data, containerPort: 6121}
            - {name: metrics, containerPort: 9249}
          livenessProbe:
            exec: {command: [weir, health, live]}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            exec: {command: [weir, health, ready]}
            timeoutSeconds: 10
            periodSeconds: 2
          resources:
            requests: {cpu: 2, memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: keys, mountPath: /run/keys, readOnly: true}
            - {name: data, mountPath: /var/lib/weir}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: keys
          secret:
            secretName: weir-keys
            defaultMode: 0440
            items:
              - {key: internal.pem, path: internal.pem}
              - {key: metrics-token, path: metrics-token}
        - {name: data, persistentVolumeClaim: {claimName: weir-data}}
        - {name: scratch, emptyDir: {}} # RocksDB's files.
