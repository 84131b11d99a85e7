global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - /etc/prometheus/alerts.yml

scrape_configs:
  - job_name: weir
    authorization: {credentials_file: /run/scrape/metrics-token}
    # Docker's name server gives one address for each container of a service.
    dns_sd_configs:
      - {names: [jobmanager, taskmanager], type: A, port: 9249, refresh_interval: 10s}
