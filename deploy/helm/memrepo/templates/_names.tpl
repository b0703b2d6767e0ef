{{/* Short enough that `-backup` still fits in the 52 characters of a CronJob's name. */}}
{{- define "memrepo.name" -}}
{{- ternary .Release.Name (printf "%s-memrepo" .Release.Name) (contains "memrepo" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{- define "memrepo.selector" -}}
app.kubernetes.io/name: memrepo
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "memrepo.labels" -}}
{{ include "memrepo.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "memrepo.metadata" -}}
{{- $root := first . -}}
name: {{ include "memrepo.name" $root }}-{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "memrepo.labels" $root | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "memrepo.matchLabels" -}}
matchLabels:
  {{- include "memrepo.selector" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end }}
