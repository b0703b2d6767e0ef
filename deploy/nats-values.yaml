# Values for the NATS project's own chart, installed as the release `memrepo-nats`. See docs/kubernetes.md.
config:
  cluster:
    enabled: true
    replicas: 3
  jetstream:
    enabled: true
    fileStore:
      pvc:
        size: 20Gi
      # Keep this at 90% of the size. The rest is for Raft's logs, so that NATS refuses writes before its disk does.
      maxSize: 18Gi
    merge:
      # With the default, a power cut loses up to two minutes of acknowledged saves.
      sync_interval: always
  merge:
    authorization:
      user: memrepo
      password: << $NATS_PASSWORD >>

container:
  image:
    # Before 2.14.4, a power cut could lose the key of an encrypted block.
    tag: 2.15.1-alpine
  env:
    GOMEMLIMIT: 1700MiB
    NATS_PASSWORD:
      valueFrom:
        secretKeyRef: {name: memrepo, key: NATS_PASSWORD}
  merge:
    resources:
      requests: {cpu: 500m, memory: 2Gi}
      limits: {memory: 2Gi}
    securityContext: &restricted
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}

reloader:
  merge:
    securityContext: *restricted

podTemplate:
  topologySpreadConstraints:
    kubernetes.io/hostname: {maxSkew: 1, whenUnsatisfiable: DoNotSchedule}
    topology.kubernetes.io/zone: {maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  merge:
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}

natsBox:
  enabled: false

# Whoever can publish on the bus can act as any caller, and the routes between the servers have no password.
extraResources:
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata:
      name: memrepo-nats
    spec:
      podSelector: &servers
        matchLabels: {app.kubernetes.io/name: nats, app.kubernetes.io/instance: memrepo-nats}
      policyTypes: [Ingress]
      ingress:
        - from: [{podSelector: {matchLabels: {app.kubernetes.io/name: memrepo}}}]
          ports: [{port: 4222}]
        - from: [{podSelector: {matchLabels: {app.kubernetes.io/name: memrepo, app.kubernetes.io/component: doctor}}}]
          ports: [{port: 8222}]
        - from: [{podSelector: *servers}]
          ports: [{port: 6222}]
