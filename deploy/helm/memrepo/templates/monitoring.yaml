{{- with .Values.monitoring }}
{{- if .podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- merge (include "memrepo.metadata" (list $ "metrics") | fromYaml) (dict "labels" .labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "memrepo.selector" $ | nindent 6 }}
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - {port: http, path: /metrics, interval: 15s}
{{- end }}
{{- if .rules }}
{{- /* Each metric is narrowed to this namespace, so that one install's health cannot hide another's outage. */}}
{{- $alerts := $.Files.Get "files/alerts.yaml" | fromYaml }}
{{- $here := printf "namespace=%q" $.Release.Namespace }}
{{- range $alerts.groups }}
{{- range .rules }}
{{- $narrowed := regexReplaceAll `\b(memrepo_\w+)\{` .expr (printf "${1}{%s, " $here) }}
{{- $_ := set . "expr" (regexReplaceAll `\b(memrepo_\w+)([^\w{])` $narrowed (printf "${1}{%s}${2}" $here)) }}
{{- $_ := set .labels "namespace" $.Release.Namespace }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- merge (include "memrepo.metadata" (list $ "alerts") | fromYaml) (dict "labels" .labels) | toYaml | nindent 2 }}
spec:
  {{- toYaml $alerts | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- merge (include "memrepo.metadata" (list $ "dashboard") | fromYaml) (dict "labels" .dashboardLabels) | toYaml | nindent 2 }}
data:
  memrepo.json: {{ $.Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- end }}
