{{- with include "kafka-otel.secretData" . -}}
apiVersion: v1
kind: Secret
metadata: {{- include "kafka-otel.metadata" (list $ nil) | nindent 2 }}
data: {{- nindent 2 . }}
{{- end }}
