{{/* The name of every object. */}}
{{- define "kafka-otel.name" -}}
{{ contains "kafka-otel" .Release.Name | ternary .Release.Name (print .Release.Name "-kafka-otel") | trunc 63 }}
{{- end }}

{{/* It takes a list of the chart's context and more labels. Ours win, since the selectors go by them. */}}
{{- define "kafka-otel.labels" -}}
{{ merge (dict "app.kubernetes.io/name" "kafka-otel" "app.kubernetes.io/instance" (first .).Release.Name) (last . | default dict) | toYaml }}
{{- end }}

{{/* It takes the same list. */}}
{{- define "kafka-otel.metadata" -}}
name: {{ include "kafka-otel.name" (first .) | quote }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "kafka-otel.labels" . | nindent 2 }}
{{- end }}

{{/* The data of the chart's own Secret, or nothing if the values give no file. */}}
{{- define "kafka-otel.secretData" -}}
{{- with .Values.config }}
{{- if or .properties .files .base64Files }}
  {{- if .existingSecret }}{{ fail "give config.existingSecret or the content of the files, not both: mount a second Secret with volumes and volumeMounts" }}{{ end }}
  {{- $data := dict "client.properties" (.properties | default "" | b64enc) }}
  {{- $names := concat (list "client.properties") (keys (.files | default dict) (.base64Files | default dict)) }}
  {{- if ne (len $names) (len (uniq $names)) }}{{ fail "config has two files of one name: client.properties is config.properties, and any other is in config.files or config.base64Files" }}{{ end }}
  {{- range $name, $text := .files }}{{ $_ := set $data $name (b64enc $text) }}{{ end }}
  {{- range $name, $encoded := .base64Files }}{{ $_ := set $data $name (nospace $encoded) }}{{ end }}
  {{- toYaml $data }}
{{- end }}
{{- end }}
{{- end }}

{{/* The name of the Secret with client.properties, if there is one. */}}
{{- define "kafka-otel.secretName" -}}
{{ if include "kafka-otel.secretData" . }}{{ include "kafka-otel.name" . }}{{ else }}{{ .Values.config.existingSecret | default "" }}{{ end }}
{{- end }}

{{/* The command's arguments, as a list. */}}
{{- define "kafka-otel.args" -}}
{{- $v := .Values }}
{{- $secret := include "kafka-otel.secretName" . }}
{{- if not (or $v.brokers $secret $v.env $v.envFrom $v.extraArgs) }}{{ fail "set brokers, as in --set 'brokers={kafka:9092}', or give a client.properties under config" }}{{ end }}
{{- $args := list $v.mode (printf "%s=:%d" (eq $v.mode "watch" | ternary "-listen" "--web.listen-address") (int $v.port)) (print "-interval=" $v.interval) }}
{{- with $v.brokers }}{{ $args = append $args (print "-brokers=" (join "," .)) }}{{ end }}
{{- if $secret }}{{ $args = append $args "-config=/etc/kafka-otel/client.properties" }}{{ end }}
{{- range $key := list "includeGroups" "excludeGroups" "includeTopics" "excludeTopics" "stuckAfter" "maxDelay" }}
  {{- range index $v $key }}{{ $args = append $args (printf "-%s=%s" (kebabcase $key) .) }}{{ end }}
{{- end }}
{{- range $name, $value := $v.labels }}{{ $args = append $args (printf "-label=%s=%s" $name $value) }}{{ end }}
{{- if not $v.owners }}{{ $args = append $args "-owners=false" }}{{ end }}
{{- /* Kubernetes takes $(NAME) in an argument for a variable, and $$ for $. */}}
{{- concat $args ($v.extraArgs | default list) | toYaml | replace "$" "$$" }}
{{- end }}

{{/* The user's variables, and GOMEMLIMIT unless they have it. With that, Go frees memory before the kernel ends the process. */}}
{{- define "kafka-otel.env" -}}
{{- $env := .Values.env | default list }}
{{- $limit := dig "limits" "memory" "" .Values.resources }}
{{- range $env }}{{ if eq .name "GOMEMLIMIT" }}{{ $limit = "" }}{{ end }}{{ end }}
{{- with $limit }}
  {{- $unit := regexFind "[MGi]+" . }}
  {{- $bytes := mulf (trimSuffix $unit .) (get (dict "M" 1000000 "Mi" 1048576 "G" 1000000000 "Gi" 1073741824) $unit) }}
  {{- $env = append $env (dict "name" "GOMEMLIMIT" "value" (printf "%.0fMiB" (divf (mulf $bytes 0.8) 1048576))) }}
{{- end }}
{{- toYaml $env }}
{{- end }}

{{/* It takes a list of the chart's context and a name in files/, which has only links to deploy/. Without links, a file is missing or holds a path. */}}
{{- define "kafka-otel.linkedFile" -}}
{{- $text := (first .).Files.Get (print "files/" (last .)) }}
{{- if not (contains "\n" $text) }}{{ fail (printf "this copy of the chart has lost its symbolic links: copy deploy/%s into deploy/chart/files" (last .)) }}{{ end }}
{{- $text }}
{{- end }}
