# Scrapes a Seep that was started with --http-port 8080 and a password.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: seep # SeepDown looks for this name
    basic_auth:
      username: default
      password_file: /run/secrets/seep
    static_configs:
      - targets: ["localhost:8080"] # in a cluster, every node
