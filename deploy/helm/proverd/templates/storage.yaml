{{- if .Values.database.url }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "proverd.metadata" (list . "-database") | nindent 2 }}
data:
  url: {{ .Values.database.url | b64enc }}
{{- else if not (or .Values.database.existingSecret .Values.persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "proverd.metadata" (list . "-data") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size }}
{{- end }}
