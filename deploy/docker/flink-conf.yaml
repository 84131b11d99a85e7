# The image's configuration. FLINK_PROPERTIES overrides any of it; see docs/deployment.md.

jobmanager.bind-host: 0.0.0.0
rest.bind-address: 0.0.0.0
taskmanager.bind-host: 0.0.0.0
taskmanager.data.port: 6121
health.port: 6127

metrics.reporter.prom.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
metrics.reporter.prom.bind-address: 0.0.0.0

# Mount there what `weir certificates` makes.
security.ssl.internal.enabled: true
security.ssl.internal.keystore: /run/keys/internal.pem
security.ssl.internal.truststore: /run/keys/internal.pem
security.ssl.rest.enabled: true
security.ssl.rest.keystore: /run/keys/rest.pem
security.ssl.rest.truststore: /run/keys/rest-ca.pem
security.rest.token-file: /run/keys/rest-token
security.metrics.token-file: /run/keys/metrics-token

# Mount there one volume that all daemons share.
execution.checkpointing.dir: file:///var/lib/weir/checkpoints
execution.checkpointing.savepoint-dir: file:///var/lib/weir/savepoints
execution.checkpointing.interval: 10 s
high-availability.type: filesystem
high-availability.storageDir: /var/lib/weir/ha
