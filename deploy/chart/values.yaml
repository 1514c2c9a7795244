# docs/kubernetes.md says how to install this chart, and docs/watcher.md what the flags do.
# An unknown key, or a value of the wrong type, is an error. The pod meets the restricted Pod Security Standard.

# Required, with its tag or digest. None is published, so build the Dockerfile and push it to a registry of yours.
image: ""
imagePullSecrets: []

# watch, or exporter, which serves kafka_exporter's metrics too.
mode: watch
port: 9464 # The port of the pod and of the Service, in either mode.

# The flags. Each reaches the command as you write it, even with a $ in it, so $(NAME) is not a variable.
# To pass a password from the environment, set KAFKA_OTEL_SASL_PASSWORD in env.
brokers: [] # HOST:PORT. They are required unless client.properties has bootstrap.servers.
interval: 5s
includeGroups: [] # Regular expressions, each of which must match a whole name.
excludeGroups: []
includeTopics: []
excludeTopics: []
stuckAfter: [] # TIME or REGEXP=TIME, as in [10m, "nightly-.*=26h"].
maxDelay: []
# The Prometheus Operator adds job, namespace, service, endpoint, instance, pod and container, and puts exported_
# before a label of yours with one of those names.
labels: {} # They are added to every series, as in {cluster: eu}.
owners: true # Whether to export which member has each partition.
extraArgs: [] # The probes and the ServiceMonitor expect plain HTTP on port, and the metrics at /metrics.

# The files in /etc/kafka-otel, where relative paths start. Name a Secret, or give their content.
# Helm stores content that you give here, passwords included, with the release. A change to it replaces the pod.
config:
  existingSecret: "" # It must have the key client.properties.
  properties: "" # The text of client.properties, as from --set-file config.properties=client.properties.
  files: {} # Text by file name, such as a PEM certificate.
  base64Files: {} # The same in base64, for a store in JKS or PKCS12, or a keytab.

serviceAccount:
  existing: "" # The name of one to use. Otherwise the chart makes one.
  annotations: {} # For a cloud's identity, such as eks.amazonaws.com/role-arn.

# There is no limit on CPU, since a throttled watcher answers scrapes late. GOMEMLIMIT is 80% of the limit on memory,
# unless env sets it.
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}

# In an update, the old watcher goes on for this long beside the new one, which begins with no history.
minReadySeconds: 60

# These go into the pod as they are, in Kubernetes' own format. Use the first four for whatever else a login needs,
# such as a password from another Secret, or a krb5.conf.
env: []
envFrom: []
volumes: []
volumeMounts: []
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects by.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s # The rules need a scrape at least once a minute.
prometheusRule:
  enabled: false # The rules are for all clusters, so enable them in one release only.
  labels: {}

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
