# memrepo's four services with NATS, traces and metrics, for one machine: docker compose up --build
#
#   memrepo     http://127.0.0.1:8080    its key is MEMREPO_API_KEY, or local-platform-key
#   Grafana     http://127.0.0.1:3000
#   Jaeger      http://127.0.0.1:16686
#   Prometheus  http://127.0.0.1:9090
#
# The default secrets are public and the dashboards have no login, so every port is on loopback.
name: memrepo

x-environment: &environment
  MEMREPO_NATS_URL: nats://nats:4222
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318

x-service: &service
  build: {context: ., dockerfile: deploy/Dockerfile, args: {EXTRAS: "${MEMREPO_EXTRAS:-}"}}
  environment: *environment
  depends_on:
    nats: {condition: service_healthy}
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test: [CMD, python3, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/readyz')"]
    interval: 5s
    start_period: 60s

services:
  gateway:
    <<: *service
    command: [run, session-gateway, --host=0.0.0.0]
    ports: ["127.0.0.1:${MEMREPO_PORT:-8080}:8080"]
    environment:
      <<: *environment
      MEMREPO_API_KEY: ${MEMREPO_API_KEY:-local-platform-key}
      MEMREPO_TOKEN_SECRET: ${MEMREPO_TOKEN_SECRET:-a-token-secret-for-this-machine-only}
      MEMREPO_PUBLIC_URL: ${MEMREPO_PUBLIC_URL:-}
      MEMREPO_ALLOWED_ORIGINS: ${MEMREPO_ALLOWED_ORIGINS:-}
      MEMREPO_WEBHOOK_ALLOWED_HOSTS: ${MEMREPO_WEBHOOK_ALLOWED_HOSTS:-}

  policy:
    <<: *service
    command: [run, policy, --host=0.0.0.0]

  drive:
    <<: *service
    command: [run, drive, --host=0.0.0.0]

  dreaming:
    <<: *service
    command: [run, dreaming, --host=0.0.0.0]
    environment:
      <<: *environment
      MEMREPO_DREAM_MODEL: ${MEMREPO_DREAM_MODEL:-}
      MEMREPO_DREAM_BASE_URL: ${MEMREPO_DREAM_BASE_URL:-}
      MEMREPO_DREAM_API_KEY: ${MEMREPO_DREAM_API_KEY:-}
      MEMREPO_DREAM_REASONING: ${MEMREPO_DREAM_REASONING:-}
      MEMREPO_DREAM_OUTPUT_MODE: ${MEMREPO_DREAM_OUTPUT_MODE:-}
      MEMREPO_DREAM_CONTEXT_TOKENS: ${MEMREPO_DREAM_CONTEXT_TOKENS:-}
      MEMREPO_DREAM_ANSWER_TOKENS: ${MEMREPO_DREAM_ANSWER_TOKENS:-}
      MEMREPO_DREAM_MAX_TOKENS: ${MEMREPO_DREAM_MAX_TOKENS:-}
      MEMREPO_DREAM_MAX_SECONDS: ${MEMREPO_DREAM_MAX_SECONDS:-}
      MEMREPO_DREAM_MODELS: ${MEMREPO_DREAM_MODELS:-}
      MEMREPO_DREAM_MODEL_KEYS: ${MEMREPO_DREAM_MODEL_KEYS:-}
      AWS_DEFAULT_REGION:  # for Bedrock; passed on only if it is set

  nats:
    image: nats:2.15.1-alpine
    entrypoint: [sh, /etc/nats/start-nats.sh]
    command: [--config, /etc/nats/nats.conf]
    environment: {NATS_STORE: /data}
    restart: unless-stopped
    volumes:
      - ./deploy/compose/nats.conf:/etc/nats/nats.conf:ro
      - ./deploy/compose/start-nats.sh:/etc/nats/start-nats.sh:ro
      - nats:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      start_period: 60s

  jaeger:
    image: jaegertracing/jaeger:2.19.0
    restart: unless-stopped
    ports: ["127.0.0.1:16686:16686"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/helm/memrepo/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/memrepo.json
    volumes:
      - ./deploy/compose/grafana-sources.yaml:/etc/grafana/provisioning/datasources/memrepo.yaml:ro
      - ./deploy/compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/memrepo.yaml:ro
      - ./deploy/helm/memrepo/files/dashboard.json:/etc/grafana/dashboards/memrepo.json:ro

volumes:
  nats:
  prometheus:
