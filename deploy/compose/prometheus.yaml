global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: proverd
    authorization: {credentials: metrics-for-a-laptop}
    static_configs:
      - targets: ["proverd:9464"]
