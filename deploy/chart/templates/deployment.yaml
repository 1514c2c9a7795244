{{- $secret := include "kafka-otel.secretName" . -}}
{{- $volumes := .Values.volumes | default list -}}
{{- $mounts := .Values.volumeMounts | default list -}}
{{- $annotations := .Values.podAnnotations | default dict -}}
{{- if $secret -}}
  {{- $volumes = append $volumes (dict "name" "kafka-otel-config" "secret" (dict "secretName" $secret)) -}}
  {{- $mounts = append $mounts (dict "name" "kafka-otel-config" "mountPath" "/etc/kafka-otel" "readOnly" true) -}}
  {{- /* The command reads client.properties once, so a change must make a new pod. */ -}}
  {{- $content := include "kafka-otel.secretData" . -}}
  {{- if not $content }}{{ $content = lookup "v1" "Secret" .Release.Namespace $secret | dig "data" "client.properties" "" }}{{ end -}}
  {{- $annotations = merge (dict "checksum/config" (sha256sum $content)) $annotations -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "kafka-otel.metadata" (list . nil) | nindent 2 }}
spec:
  # A second watcher would only ask the brokers the same again.
  replicas: 1
  # The old watcher goes on until the new one has run for a while, and for good if that cannot start.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: {{ int .Values.minReadySeconds }}
  progressDeadlineSeconds: {{ add .Values.minReadySeconds 600 }}
  selector:
    matchLabels: {{- include "kafka-otel.labels" (list . nil) | nindent 6 }}
  template:
    metadata:
      labels: {{- include "kafka-otel.labels" (list . .Values.podLabels) | nindent 8 }}
      annotations: {{- toYaml $annotations | nindent 8 }}
    spec:
      serviceAccountName: {{ .Values.serviceAccount.existing | default (include "kafka-otel.name" .) | quote }}
      # The watcher never calls Kubernetes. A cloud's identity comes with a token of its own.
      automountServiceAccountToken: false
      # A Service named kafka-otel would give variables such as KAFKA_OTEL_PORT, which the command reads as settings.
      enableServiceLinks: false
      # The user is the image's, so that a platform such as OpenShift may choose another.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kafka-otel
          image: {{ required "set image to the one that you have built from the Dockerfile and pushed, since none is published" .Values.image | quote }}
          args: {{- include "kafka-otel.args" . | nindent 12 }}
          {{- if $secret }}
          workingDir: /etc/kafka-otel
          {{- end }}
          env: {{- include "kafka-otel.env" . | nindent 12 }}
          envFrom: {{- .Values.envFrom | default list | toYaml | nindent 12 }}
          volumeMounts: {{- toYaml $mounts | nindent 12 }}
          ports:
            - {name: http, containerPort: {{ int .Values.port }}}
          # These pass while Kafka is away, which is when the watcher must be scraped. A restart loses its history, so that waits a minute.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes: {{- toYaml $volumes | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
