{{- if .Values.prometheusRule.enabled -}}
{{- /* Reading the file resolves its anchors, and leaves its own templates as text. */ -}}
{{- $rules := include "kafka-otel.linkedFile" (list . "alerts.yaml") | fromYaml -}}
{{- with $rules.Error }}{{ fail (print "deploy/alerts.yaml: " .) }}{{ end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "kafka-otel.metadata" (list . .Values.prometheusRule.labels) | nindent 2 }}
spec: {{- toYaml $rules | nindent 2 }}
{{- end }}
