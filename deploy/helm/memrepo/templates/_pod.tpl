{{/* What the services, the backup and the test share. Each takes `root`, `component` and `own`, that component's values. */}}

{{- define "memrepo.podMetadata" -}}
labels:
  {{- merge (dict "app.kubernetes.io/component" .component) (include "memrepo.labels" .root | fromYaml) .root.Values.podLabels | toYaml | nindent 2 }}
{{- with merge dict (.own.podAnnotations | default dict) .root.Values.podAnnotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* It ends in the list of volumes, so that a caller can add one. */}}
{{- define "memrepo.pod" -}}
{{- $values := .root.Values -}}
automountServiceAccountToken: false
# Kubernetes would set variables such as MEMREPO_NATS_PORT, among the settings.
enableServiceLinks: false
securityContext:
  {{- toYaml $values.podSecurityContext | nindent 2 }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $.own $field | default (get $values $field) }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
volumes:
  - name: tmp
    emptyDir: {sizeLimit: {{ .own.tmpSize }}}
  {{- range $name, $keys := dict "credentials" (list "nats.creds") "ca" (list "ca.crt") "cert" (list "tls.crt" "tls.key") }}
  {{- with get $values.nats (printf "%sSecret" $name) }}
  - name: nats-{{ $name }}
    secret:
      secretName: {{ quote . }}
      # Only these, since the Secret with the authority is often the servers' own, with their key.
      items:
        {{- range $keys }}
        - {key: {{ . }}, path: {{ . }}}
        {{- end }}
  {{- end }}
  {{- end }}
  {{- with $values.volumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* It ends in the list of mounts, so that a caller can add one. */}}
{{- define "memrepo.container" -}}
{{- $values := .root.Values -}}
name: {{ .component }}
{{- with $values.image }}
image: {{ printf "%s%s" .repository (.digest | empty | ternary (printf ":%s" (.tag | default $.root.Chart.AppVersion)) (printf "@%s" .digest)) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- toYaml .own.resources | nindent 2 }}
env:
  {{- include "memrepo.env" . | nindent 2 }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- range list "credentials" "ca" "cert" }}
  {{- if get $values.nats (printf "%sSecret" .) }}
  - {name: nats-{{ . }}, mountPath: /etc/nats/{{ . }}, readOnly: true}
  {{- end }}
  {{- end }}
  {{- with $values.volumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "memrepo.env" -}}
{{- $values := .root.Values -}}
{{- $secrets := .root.Files.Get "files/secret-keys.yaml" | fromYaml -}}
# A container that restarts under its old name takes its leases back at once.
- name: MEMREPO_INSTANCE
  valueFrom: {fieldRef: {fieldPath: metadata.name}}
{{- $settings := dict "NATS_REPLICAS" $values.nats.replicas }}
{{- with $values.nats }}
{{- if and .user (not .credentialsSecret) }}
- name: NATS_PASSWORD
  valueFrom:
    secretKeyRef: {name: {{ quote $values.existingSecret }}, key: NATS_PASSWORD}
- name: MEMREPO_NATS_URL
  value: {{ .url | replace "://" (printf "://%s:$(NATS_PASSWORD)@" .user) | quote }}
{{- else }}
- {name: MEMREPO_NATS_URL, value: {{ quote .url }}}
{{- end }}
{{- if .credentialsSecret }}{{ $_ := set $settings "NATS_CREDENTIALS_FILE" "/etc/nats/credentials/nats.creds" }}{{ end }}
{{- if .caSecret }}{{ $_ := set $settings "NATS_CA_FILE" "/etc/nats/ca/ca.crt" }}{{ end }}
{{- if .certSecret }}
{{- $_ := merge $settings (dict "NATS_CERT_FILE" "/etc/nats/cert/tls.crt" "NATS_KEY_FILE" "/etc/nats/cert/tls.key") }}
{{- end }}
{{- end }}
{{- if and (eq .component "gateway") $values.ingress.enabled $values.ingress.tlsSecret }}
{{- $_ := set $settings "PUBLIC_URL" (printf "https://%s" $values.ingress.host) }}
{{- end }}
{{- range list $values.settings .own.settings }}
{{- range $name, $value := . }}
{{- if hasPrefix "MEMREPO_" $name }}
{{- fail (printf "Write the setting %s without MEMREPO_." $name) }}
{{- else if has $name (list "NATS_URL" "INSTANCE") }}
{{- fail (printf "The chart sets %s itself. Take it out of `settings`; NATS's address is nats.url." $name) }}
{{- else if has $name (concat $secrets.all $secrets.gateway $secrets.dreaming) }}
{{- fail (printf "%s is a secret. Take it out of `settings`, and put it in the Secret %q." $name $values.existingSecret) }}
{{- end }}
{{- $_ := set $settings $name $value }}
{{- end }}
{{- end }}
{{- range $name, $value := $settings }}
{{- /* As JSON a large number has no exponent. Kubernetes reads `$$` as `$`, and `$(NAME)` as a variable. */}}
- name: MEMREPO_{{ $name }}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | replace "$" "$$" | quote }}
{{- end }}
{{- range $name := concat $secrets.all (get $secrets .component | default list) }}
- name: MEMREPO_{{ $name }}
  valueFrom:
    secretKeyRef: {name: {{ quote $values.existingSecret }}, key: {{ $name }}, optional: {{ not (has $name $secrets.required) }}}
{{- end }}
{{- with $values.tracing.endpoint }}
- {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }}}
- {name: OTEL_TRACES_SAMPLER, value: parentbased_traceidratio}
- {name: OTEL_TRACES_SAMPLER_ARG, value: {{ quote $values.tracing.sampleRatio }}}
- name: OTEL_RESOURCE_ATTRIBUTES
  value: k8s.namespace.name={{ $.root.Release.Namespace }},k8s.pod.name=$(MEMREPO_INSTANCE)
{{- end }}
{{- with $values.env }}
{{ toYaml . }}
{{- end }}
{{- end }}
