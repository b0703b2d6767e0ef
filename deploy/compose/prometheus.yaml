global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: memrepo
    # By DNS, so that `docker compose up --scale drive=3` is scraped too.
    dns_sd_configs:
      - {names: [gateway, policy, drive, dreaming], type: A, port: 8080, refresh_interval: 5s}
    relabel_configs:
      - {source_labels: [__meta_dns_name], target_label: container}
