{{- if .Values.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "kafka-otel.metadata" (list . .Values.dashboard.labels) | nindent 2 }}
data:
  kafka-otel.json: {{ include "kafka-otel.linkedFile" (list . "dashboard.json") | quote }}
{{- end }}
