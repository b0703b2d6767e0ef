# docs/kubernetes.md in the repository says how to install this.

image:
  # Where you have pushed the image of deploy/Dockerfile. There is no public one.
  repository: localhost/memrepo
  tag: ""  # the chart's appVersion
  digest: ""  # takes the place of the tag
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret of yours. Its keys are settings without `MEMREPO_`, and each goes only to the services that use it.
# It needs API_KEY and TOKEN_SECRET.
existingSecret: memrepo

nats:
  # One or several, separated by commas. This is the release that deploy/nats-values.yaml describes.
  url: nats://memrepo-nats:4222
  # Each server's monitoring address, where `helm test` reads its sync_interval.
  monitors:
    - http://memrepo-nats-0.memrepo-nats-headless:8222
    - http://memrepo-nats-1.memrepo-nats-headless:8222
    - http://memrepo-nats-2.memrepo-nats-headless:8222
  # Logs in with NATS_PASSWORD from the Secret. Empty for any other way to log in.
  user: memrepo
  # A Secret with a .creds file or an NKey seed under the key `nats.creds`, in place of a user.
  credentialsSecret: ""
  # A Secret with the servers' authority as `ca.crt`, and one with a client's `tls.crt` and `tls.key`.
  caSecret: ""
  certSecret: ""
  # Of streams and buckets, when they are made.
  replicas: 3

# Settings without `MEMREPO_` for every service, such as {LOG_LEVEL: debug}. A service's own come after these.
settings: {}
# More variables, volumes and mounts for every pod, as Kubernetes writes them.
env: []
volumes: []
volumeMounts: []

# "::" in a cluster whose pods have only IPv6.
listenHost: 0.0.0.0

gateway:
  replicas: 2
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 20, cpuPercent: 70}
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 1Gi}
  # Imports, exports and erasures that are under way.
  tmpSize: 4Gi
  settings: {}
  # How long a pod that is to stop goes on serving, so that every proxy has heard of it.
  preStopSeconds: 10

policy:
  replicas: 2
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 10, cpuPercent: 70}
  resources:
    requests: {cpu: 250m, memory: 128Mi}
    limits: {memory: 512Mi}
  tmpSize: 64Mi
  settings: {}

drive:
  replicas: 2
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 16, cpuPercent: 70}
  resources:
    requests: {cpu: 500m, memory: 768Mi}
    limits: {memory: 1536Mi}
  # The cache, which MAX_CACHE_BYTES bounds, and the work on pushes, imports, exports and erasures.
  tmpSize: 8Gi
  settings: {}

dreaming:
  replicas: 2
  autoscaling: {enabled: false, minReplicas: 1, maxReplicas: 10, cpuPercent: 70}
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1536Mi}
  tmpSize: 64Mi
  settings: {}

backup:
  enabled: false
  schedule: "17 3 * * *"
  timeZone: Etc/UTC
  # What is erased stays in the backups from before, so this bounds how long it lasts.
  keep: 7
  deadlineSeconds: 21600
  # A claim of yours. Without one the chart makes a claim, which `helm uninstall` leaves in place.
  existingClaim: ""
  size: 50Gi
  storageClassName: ""
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  tmpSize: 2Gi

# For every pod. A service may have its own podAnnotations, nodeSelector, tolerations and affinity.
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

# One pod of a service may be evicted at a time.
disruptionBudgets: true

service:
  port: 80
  annotations: {}

ingress:
  enabled: false
  host: ""
  className: ""
  annotations: {}
  tlsSecret: ""

networkPolicy:
  enabled: true
  # Peers that may call the gateway. Empty, anyone may.
  gatewayFrom: []
  # Peers that may read the services' /metrics.
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Every pod may reach DNS, and the ports in nats.url, nats.monitors and tracing.endpoint. These rules add to that.
  egress: []
  gatewayEgress:  # webhooks
    - ports: [{port: 443}]
  dreamingEgress:  # a language model
    - ports: [{port: 443}]

tracing:
  # OTLP over HTTP, such as http://collector.monitoring:4318. Empty, no spans are recorded.
  endpoint: ""
  # Of the traces that begin here. A caller's own decision is followed.
  sampleRatio: 0.1

monitoring:
  # The Prometheus operator's PodMonitor and PrometheusRule, with the labels that your Prometheus selects them by.
  podMonitor: false
  rules: false
  labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  dashboardLabels: {grafana_dashboard: "1"}
