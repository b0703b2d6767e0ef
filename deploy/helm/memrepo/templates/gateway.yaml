apiVersion: v1
kind: Service
metadata:
  {{- include "memrepo.metadata" (list . "gateway") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    {{- include "memrepo.selector" . | nindent 4 }}
    app.kubernetes.io/component: gateway
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "memrepo.metadata" (list $ "gateway") | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}
  {{- end }}
  rules:
    - host: {{ required "ingress.enabled needs ingress.host, the name at which callers reach memrepo." .host | quote }}
      http:
        # Named one by one, so that /metrics and the probes stay inside the cluster.
        paths:
          {{- range list "/v1" "/git" "/mcp" "/memory" "/docs" "/openapi.json" "/asyncapi.json" }}
          - path: {{ . }}
            {{- /* ingress-nginx refuses a dot in a path of any other type. */}}
            pathType: {{ contains "." . | ternary "ImplementationSpecific" "Prefix" }}
            backend:
              service: {name: {{ include "memrepo.name" $ }}-gateway, port: {name: http}}
          {{- end }}
{{- end }}
{{- end }}
