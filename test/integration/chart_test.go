//go:build integration

package integration

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

const (
	chart = deploy + "chart"

	// leastValues are those that have no default.
	leastValues = "{image: registry.example.com/kafka-otel:1, brokers: [kafka:9092]}"

	// fullValues set everything, with much that YAML, Helm or Kubernetes could take for more than text.
	fullValues = `
imagePullSecrets: [{name: registry}]
mode: exporter
port: 9308
brokers: [a:9093, b:9093]
interval: 10s
includeGroups: ['^billing$', 'a{1,2}: #"b"']
excludeGroups: ['$(HOME)|\$$']
includeTopics: ["{{ .Release.Name }}"]
excludeTopics: [__.*]
stuckAfter: [10m, nightly-.*=26h]
maxDelay: [1d12h]
labels: {cluster: "1000000", team: "a=b, c"}
owners: false
extraArgs: [--topic.filter=^a$]
config:
  properties: "client.id=it's\n---\n"
  files: {ca.pem: text}
  base64Files: {trust.jks: "/u3+\n7Q==\n"}
serviceAccount: {annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::1:role/watcher"}}
resources: {limits: {memory: 1.5Gi}}
minReadySeconds: 900
env: [{name: AWS_REGION, value: eu-west-1}]
envFrom: [{secretRef: {name: login}}]
volumes: [{name: krb5, configMap: {name: krb5}}]
volumeMounts: [{name: krb5, mountPath: /etc/krb5}]
podLabels: {team: "true", app.kubernetes.io/name: other}
podAnnotations: {note: "1"}
nodeSelector: {pool: tools}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {}}
serviceMonitor: {enabled: true, labels: {release: monitoring}, interval: 1m}
prometheusRule: {enabled: true, labels: {release: monitoring}}
dashboard: {enabled: true}
`
)

func TestChartRenders(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(helm(t, []string{"package", chart, "--version", "1.0.0", "--destination", dir}))(t)
	for name, from := range map[string]string{"in a clone": chart, "packaged": filepath.Join(dir, "kafka-otel-1.0.0.tgz")} {
		t.Run(name, func(t *testing.T) {
			for _, values := range [][]string{nil, {leastValues}, {leastValues, fullValues}} {
				testkit.Must(helm(t, []string{"lint", "--strict", from}, values...))(t)
			}
			assert.Equal(t, []string{"Deployment", "Service", "ServiceAccount"}, renderChart(t, from).kinds())
			full := renderChart(t, from, fullValues)
			assert.Equal(t, []string{"ConfigMap", "Deployment", "PrometheusRule", "Secret", "Service", "ServiceAccount", "ServiceMonitor"}, full.kinds())

			assert.Equal(t, map[string]string{"kafka-otel.json": readDeployed(t, "dashboard.json")}, full["ConfigMap"].Data)
			assert.Equal(t, "1", full["ConfigMap"].Metadata.Labels["grafana_dashboard"])

			rules := yamlText(t, full["PrometheusRule"].Spec)
			assert.YAMLEq(t, readDeployed(t, "alerts.yaml"), rules)
			assert.YAMLEq(t, rules, string(testkit.Must(yaml.Marshal(specOf[ruleSpec](t, full["PrometheusRule"])))(t)), "a field is not in the schema")
			require.NoError(t, need("promtool", "Prometheus, such as Debian's package prometheus"))
			require.NoError(t, runTool("promtool", "check", "rules", writeTemp(t, "rules.yaml", rules)))
		})
	}
}

func TestChartTakesTheValuesInTheDocs(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(testkit.Must(os.ReadFile("../../docs/kubernetes.md"))(t)), -1)
	require.Len(t, blocks, 4)
	for _, block := range blocks {
		assert.NotEqual(t, renderChart(t, chart), renderChart(t, chart, block[1]), block[1])
	}
}

func TestChartsDefaultPod(t *testing.T) {
	pod := renderChart(t, chart).pod(t).Spec
	container := pod.Containers[0]
	assert.Equal(t, []string{"watch", "-listen=:9464", "-interval=5s", "-brokers=kafka:9092"}, container.arguments())
	assert.Equal(t, []podVariable{{"GOMEMLIMIT", "410MiB"}}, container.Env)
	assert.Equal(t, new(false), pod.Links)
	assert.YAMLEq(t, "{runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}", yamlText(t, pod.Security))
	assert.YAMLEq(t, "{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}", yamlText(t, container.Security))
}

func TestChartKeepsValuesAsText(t *testing.T) {
	full := renderChart(t, chart, fullValues)
	pod := full.pod(t)
	container := pod.Spec.Containers[0]
	assert.Equal(t, []string{
		"exporter", "--web.listen-address=:9308", "-interval=10s", "-brokers=a:9093,b:9093", "-config=/etc/kafka-otel/client.properties",
		"-include-groups=^billing$", `-include-groups=a{1,2}: #"b"`, `-exclude-groups=$(HOME)|\$$`, "-include-topics={{ .Release.Name }}", "-exclude-topics=__.*",
		"-stuck-after=10m", "-stuck-after=nightly-.*=26h", "-max-delay=1d12h", "-label=cluster=1000000", "-label=team=a=b, c", "-owners=false", "--topic.filter=^a$",
	}, container.arguments())
	assert.Equal(t, []podVariable{{"AWS_REGION", "eu-west-1"}, {"GOMEMLIMIT", "1229MiB"}}, container.Env)
	assert.Equal(t, map[string]string{"client.properties": "client.id=it's\n---\n", "ca.pem": "text", "trust.jks": "\xfe\xed\xfe\xed"}, full.files(t))
	assert.Equal(t, map[string]string{"app.kubernetes.io/name": "kafka-otel", "app.kubernetes.io/instance": "1e3", "team": "true"}, pod.Metadata.Labels)
	assert.Equal(t, map[string]string{"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/watcher"}, full["ServiceAccount"].Metadata.Annotations)
}

func TestChartsObjectsFindEachOther(t *testing.T) {
	full := renderChart(t, chart, fullValues)
	pod, service, monitor := full.pod(t), specOf[serviceSpec](t, full["Service"]), specOf[monitorSpec](t, full["ServiceMonitor"])
	ours := map[string]string{"app.kubernetes.io/name": "kafka-otel", "app.kubernetes.io/instance": "1e3"}
	for _, labels := range []map[string]string{
		specOf[deploymentSpec](t, full["Deployment"]).Selector.MatchLabels, service.Selector, full["Service"].Metadata.Labels, monitor.Selector.MatchLabels,
	} {
		assert.Equal(t, ours, labels)
	}
	assert.Subset(t, pod.Metadata.Labels, ours)
	assert.Equal(t, "monitoring", full["ServiceMonitor"].Metadata.Labels["release"])
	assert.Equal(t, "monitoring", full["PrometheusRule"].Metadata.Labels["release"])

	container := pod.Spec.Containers[0]
	assert.Equal(t, namedPort{Name: "http", Number: 9308}, container.Ports[0])
	for _, port := range []string{container.Readiness.Get.Port, container.Liveness.Get.Port, service.Ports[0].Target, service.Ports[0].Name, monitor.Endpoints[0].Port} {
		assert.Equal(t, "http", port)
	}

	assert.Equal(t, full["ServiceAccount"].Metadata.Name, pod.Spec.Account)
	assert.YAMLEq(t, "[{name: krb5, configMap: {name: krb5}}, {name: kafka-otel-config, secret: {secretName: "+full["Secret"].Metadata.Name+"}}]", yamlText(t, pod.Spec.Volumes))
	assert.YAMLEq(t, "[{name: krb5, mountPath: /etc/krb5}, {name: kafka-otel-config, mountPath: /etc/kafka-otel, readOnly: true}]", yamlText(t, container.Mounts))
}

func TestChartUsesWhatExists(t *testing.T) {
	release := renderChart(t, chart, "{brokers: [], config: {existingSecret: mine}, serviceAccount: {existing: watcher}}")
	assert.Equal(t, []string{"Deployment", "Service"}, release.kinds())
	pod := release.pod(t).Spec
	assert.Equal(t, "watcher", pod.Account)
	assert.YAMLEq(t, "[{name: kafka-otel-config, secret: {secretName: mine}}]", yamlText(t, pod.Volumes))
	assert.Equal(t, []string{"watch", "-listen=:9464", "-interval=5s", "-config=/etc/kafka-otel/client.properties"}, pod.Containers[0].arguments())
}

func TestChartsLimitForGo(t *testing.T) {
	for values, want := range map[string][]podVariable{
		"resources: {limits: {memory: 1G}}":      {{"GOMEMLIMIT", "763MiB"}},
		"resources: {limits: {memory: 200M}}":    {{"GOMEMLIMIT", "153MiB"}},
		"resources: {limits: null}":              {},
		"env: [{name: GOMEMLIMIT, value: 1GiB}]": {{"GOMEMLIMIT", "1GiB"}},
	} {
		assert.Equal(t, want, renderChart(t, chart, values).pod(t).Spec.Containers[0].Env, values)
	}
}

func TestChartReplacesThePodWhenItsFilesChange(t *testing.T) {
	annotations := func(values string) map[string]string {
		return renderChart(t, chart, fullValues, values).pod(t).Metadata.Annotations
	}
	before := annotations("{}")
	assert.Equal(t, "1", before["note"])
	assert.Equal(t, before, annotations("dashboard: {enabled: false}"))
	for _, change := range []string{"properties: a=b", "files: {ca.pem: other}", "base64Files: {trust.jks: AAAA}"} {
		assert.NotEqual(t, before, annotations("config: {"+change+"}"), change)
	}
}

// Helm reads an existing Secret from the cluster, for which a server with only that stands in.
func TestChartReplacesThePodWhenAnExistingSecretChanges(t *testing.T) {
	annotations := func(data string) map[string]string {
		answers := map[string]string{
			"/version":      `{"major": "1", "minor": "34", "gitVersion": "v1.34.0"}`,
			"/api":          `{"kind": "APIVersions", "versions": ["v1"]}`,
			"/apis":         `{"kind": "APIGroupList", "groups": [{"name": "apps", "versions": [{"groupVersion": "apps/v1", "version": "v1"}]}]}`,
			"/apis/apps/v1": `{"resources": [{"name": "deployments", "kind": "Deployment", "namespaced": true}]}`,
			"/api/v1": `{"resources": [{"name": "secrets", "kind": "Secret", "namespaced": true},
				{"name": "services", "kind": "Service", "namespaced": true}, {"name": "serviceaccounts", "kind": "ServiceAccount", "namespaced": true}]}`,

			"/api/v1/namespaces/default/secrets/mine": `{"apiVersion": "v1", "kind": "Secret", "data": ` + data + `}`,
		}
		kubernetes := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if answers[r.URL.Path] == "" {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, answers[r.URL.Path]) // It fails only if Helm has gone.
		}))
		defer kubernetes.Close()
		args := []string{"template", chart, "--dry-run=server", "--disable-openapi-validation", "--kube-apiserver", kubernetes.URL}
		return parseManifests(t, testkit.Must(helm(t, args, leastValues, "config: {existingSecret: mine}"))(t)).pod(t).Metadata.Annotations
	}
	before := annotations(`{"client.properties": "AAAA", "ca.pem": "AAAA"}`)
	assert.NotEqual(t, before, annotations(`{"client.properties": "BBBB", "ca.pem": "AAAA"}`))
	assert.Equal(t, before, annotations(`{"client.properties": "AAAA", "ca.pem": "BBBB"}`), "the command reads a renewed certificate by itself")
}

func TestChartNamesMistakes(t *testing.T) {
	for values, want := range map[string]string{
		`image: ""`:                               "set image to the one that you have built",
		"brokers: []":                             "set brokers",
		"brokers: kafka:9092":                     "brokers",
		"replicas: 2":                             "replicas",
		"mode: top":                               "mode",
		"port: 80":                                "port",
		"interval: 5":                             "interval",
		`stuckAfter: ["300"]`:                     "stuckAfter",
		"labels: {cluster: 1}":                    "cluster",
		"labels: {my-cluster: a}":                 "my-cluster",
		"env: [{name: A, value: true}]":           "env",
		"resources: {limits: {memory: 256m}}":     "memory",
		"serviceMonitor: {interval: 2m}":          "interval",
		"config: {base64Files: {a.jks: a-b}}":     "a.jks",
		"config: {files: {a/b: c}}":               "a/b",
		"config: {files: {client.properties: a}}": "two files of one name",

		"config: {existingSecret: a, properties: b}":         "not both",
		"serviceAccount: {existing: a, annotations: {b: c}}": "annotate that one yourself",
	} {
		_, err := helm(t, []string{"template", chart}, leastValues, values)
		assert.ErrorContains(t, err, want, values)
	}
}

// Go's module cache drops links, and git may check one out as a file with its path.
func TestChartWithoutItsLinks(t *testing.T) {
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(chart)))
	require.NoError(t, os.RemoveAll(copied+"/files"))
	require.NoError(t, os.Mkdir(copied+"/files", 0o700))
	require.NoError(t, os.WriteFile(copied+"/files/dashboard.json", []byte("../../dashboard.json"), 0o600))

	assert.Contains(t, renderChart(t, copied), "Deployment")
	for part, file := range map[string]string{"prometheusRule": "alerts.yaml", "dashboard": "dashboard.json"} {
		_, err := helm(t, []string{"template", copied}, leastValues, part+": {enabled: true}")
		require.ErrorContains(t, err, "copy deploy/"+file+" into deploy/chart/files")
	}
}
