{{- if not .Values.serviceAccount.existing -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "kafka-otel.metadata" (list . nil) | nindent 2 }}
  annotations: {{- .Values.serviceAccount.annotations | default dict | toYaml | nindent 4 }}
{{- else if .Values.serviceAccount.annotations }}
{{- fail "serviceAccount.annotations are not added to serviceAccount.existing: annotate that one yourself" }}
{{- end }}
