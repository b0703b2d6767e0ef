{{- with .Values.backup }}
{{- if .enabled }}
{{- $pod := dict "root" $ "component" "backup" "own" . }}
{{- if not .existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "memrepo.metadata" (list $ "backup") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .size }}}
{{- end }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "memrepo.metadata" (list $ "backup") | nindent 2 }}
spec:
  schedule: {{ quote .schedule }}
  timeZone: {{ quote .timeZone }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: {{ int .deadlineSeconds }}
      template:
        metadata:
          {{- include "memrepo.podMetadata" $pod | nindent 10 }}
        spec:
          {{- include "memrepo.pod" $pod | nindent 10 }}
            - name: backups
              persistentVolumeClaim:
                claimName: {{ .existingClaim | default (printf "%s-backup" (include "memrepo.name" $)) | quote }}
          restartPolicy: Never
          containers:
            - {{ include "memrepo.container" $pod | indent 14 | trim }}
                - {name: backups, mountPath: /backups}
              args: [backup, /backups, --keep={{ .keep }}]
{{- end }}
{{- end }}
{{- /* The doctor tries the model, so it has the settings of dreaming. */}}
{{- $own := merge (pick .Values.backup "resources" "tmpSize") (pick .Values.dreaming "settings") }}
{{- $pod := dict "root" . "component" "doctor" "own" $own }}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "memrepo.metadata" (list . "doctor") | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  {{- include "memrepo.pod" $pod | nindent 2 }}
  restartPolicy: Never
  containers:
    - {{ include "memrepo.container" $pod | indent 6 | trim }}
      args:
        - doctor
        {{- range .Values.nats.monitors }}
        - {{ printf "--monitor=%s" . | quote }}
        {{- end }}
