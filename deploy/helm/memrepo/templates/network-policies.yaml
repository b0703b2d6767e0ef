{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $ports := list }}
{{- range $url := splitList "," .Values.nats.url | concat .Values.nats.monitors (list .Values.tracing.endpoint) | compact }}
{{- $parts := trim $url | urlParse }}
{{- $usual := get (dict "http" 80 "https" 443) $parts.scheme | default 4222 }}
{{- $ports = regexFind ":[0-9]+$" $parts.host | trimPrefix ":" | default $usual | int | append $ports }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "memrepo.metadata" (list . "all") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "memrepo.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with $policy.metricsFrom }}
  ingress:
    - ports: [{port: 8080}]
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53}
        {{- range uniq $ports }}
        - {port: {{ . }}}
        {{- end }}
    {{- with $policy.egress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "memrepo.metadata" (list . "gateway") | nindent 2 }}
spec:
  podSelector:
    {{- include "memrepo.matchLabels" (list . "gateway") | nindent 4 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8080}]
      {{- with $policy.gatewayFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    {{- toYaml $policy.gatewayEgress | nindent 4 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "memrepo.metadata" (list . "dreaming") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "memrepo.selector" . | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [dreaming, doctor]}
  policyTypes: [Egress]
  egress:
    {{- toYaml $policy.dreamingEgress | nindent 4 }}
{{- end }}
