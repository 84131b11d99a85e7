# A cluster with Prometheus and Grafana; see docs/deployment.md.
name: weir

x-weir: &weir
  image: weir
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-daemon: &daemon
  <<: *weir
  restart: unless-stopped
  depends_on:
    keys: {condition: service_completed_successfully}
  volumes: ["keys:/run/keys:ro", "data:/var/lib/weir", "/tmp"]

services:
  # Makes the certificates once, and gives Prometheus only its own token.
  keys:
    <<: *weir
    build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
    command:
      - sh
      - -ec
      - |
        test -e /run/keys/internal.pem || weir certificates /run/keys --host jobmanager
        install -m 644 /run/keys/metrics-token /run/scrape/
    volumes: ["keys:/run/keys", "scrape:/run/scrape"]

  jobmanager:
    <<: *daemon
    command: [weir-jobmanager]
    ports: ["127.0.0.1:8081:8081"]
    mem_limit: 1g
    environment:
      FLINK_PROPERTIES: |
        jobmanager.rpc.address: jobmanager

  taskmanager:
    <<: *daemon
    command: [weir-taskmanager]
    scale: 2
    mem_limit: 2g
    environment:
      FLINK_PROPERTIES: |
        jobmanager.rpc.address: jobmanager
        taskmanager.numberOfTaskSlots: 2
        taskmanager.memory.process.size: 2 gb

  prometheus:
    image: prom/prometheus:v2.53.0
    restart: unless-stopped
    depends_on:
      keys: {condition: service_completed_successfully}
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - scrape:/run/scrape:ro

  grafana:
    image: grafana/grafana:11.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana.yml:/etc/grafana/provisioning/datasources/weir.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/weir.yml:ro
      - ../grafana:/etc/grafana/dashboards:ro

volumes:
  data:
  keys:
  scrape:
