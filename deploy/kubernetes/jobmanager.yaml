# One JobManager. Its successor takes up the jobs from the volume, once the lock there is free.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir-jobmanager
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 9999
        fsGroup: 9999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: jobmanager
          image: weir
          command: [weir-jobmanager]
          env:
            - name: FLINK_PROPERTIES
              value: |
                jobmanager.rpc.address: weir-jobmanager
          ports:
            - {name: control, containerPort: 6123}
            - {name: rest, containerPort: 8081}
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
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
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
        - {name: data, persistentVolumeClaim: {claimName: weir-data}}
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: weir-jobmanager
spec:
  selector: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
  ports:
    - {name: control, port: 6123}
    - {name: rest, port: 8081}
