{{- range $component := list "gateway" "policy" "drive" "dreaming" }}
{{- $own := get $.Values $component }}
{{- $pod := dict "root" $ "component" $component "own" $own }}
{{- $it := list $ $component }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "memrepo.metadata" $it | nindent 2 }}
spec:
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 5
  selector:
    {{- include "memrepo.matchLabels" $it | nindent 4 }}
  template:
    metadata:
      {{- include "memrepo.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "memrepo.pod" $pod | nindent 6 }}
      # After SIGTERM a service finishes its requests and hands over its leases within 30 seconds.
      terminationGracePeriodSeconds: {{ add 30 $own.preStopSeconds }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            {{- include "memrepo.matchLabels" $it | nindent 12 }}
        {{- end }}
      containers:
        - {{ include "memrepo.container" $pod | indent 10 | trim }}
          args:
            - run
            - {{ eq $component "gateway" | ternary "session-gateway" $component }}
            - {{ printf "--host=%s" $.Values.listenHost | quote }}
            - --port=8080
            - --data-dir=/tmp/memrepo
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Every gateway is unready while a dead drive's partitions move. That must not take them all out of the
          # Service, since they hold requests until it is over.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 6
          {{- with $own.preStopSeconds }}
          lifecycle:
            preStop:
              exec: {command: [sleep, {{ quote . }}]}
          {{- end }}
{{- if $own.autoscaling.enabled }}
{{- if gt (int $own.autoscaling.minReplicas) (int $own.autoscaling.maxReplicas) }}
{{- fail (printf "%s.autoscaling.minReplicas is above its maxReplicas. Raise maxReplicas." $component) }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "memrepo.metadata" $it | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "memrepo.name" $ }}-{{ $component }}}
  minReplicas: {{ $own.autoscaling.minReplicas }}
  maxReplicas: {{ $own.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $own.autoscaling.cpuPercent }}}
  {{- if eq $component "drive" }}
  # Drives that move are loaded again, which takes CPU. That must not set off the next move.
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 120
      policies: [{type: Pods, value: 2, periodSeconds: 120}]
    scaleDown:
      stabilizationWindowSeconds: 900
      policies: [{type: Pods, value: 1, periodSeconds: 300}]
  {{- end }}
{{- end }}
{{- if $.Values.disruptionBudgets }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "memrepo.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    {{- include "memrepo.matchLabels" $it | nindent 4 }}
{{- end }}
{{- end }}
