apiVersion: v1
kind: Service
metadata: {{- include "kafka-otel.metadata" (list . nil) | nindent 2 }}
spec:
  selector: {{- include "kafka-otel.labels" (list . nil) | nindent 4 }}
  ports:
    - {name: http, port: {{ int .Values.port }}, targetPort: http}
