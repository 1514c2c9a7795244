global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yaml

scrape_configs:
  - job_name: collector
    # Keeps job and instance as the Collector sets them, from each service's name and instance id.
    honor_labels: true
    static_configs:
      - targets: ["127.0.0.1:8889"]
