//go:build integration

package integration

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kafkaotel/kafka-otel/test/drills"
	"github.com/kafkaotel/kafka-otel/test/suite"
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

// These are the parts of Kubernetes' objects that the tests read.
type (
	// manifests has a release's objects by their kind.
	manifests map[string]manifest
	manifest  struct {
		Kind     string
		Metadata objectMeta
		Data     map[string]string
		Spec     yaml.Node
	}
	objectMeta struct {
		Name                string
		Labels, Annotations map[string]string
	}
	labelSelector struct {
		MatchLabels map[string]string `yaml:"matchLabels"`
	}
	deploymentSpec struct {
		Selector labelSelector
		Template podTemplate
	}
	podTemplate struct {
		Metadata objectMeta
		Spec     struct {
			Account    string    `yaml:"serviceAccountName"`
			Links      *bool     `yaml:"enableServiceLinks"`
			Security   yaml.Node `yaml:"securityContext"`
			Volumes    yaml.Node
			Containers [1]podContainer
		}
	}
	podContainer struct {
		Args       []string
		WorkingDir string `yaml:"workingDir"`
		Env        []podVariable
		Ports      [1]namedPort
		Mounts     yaml.Node `yaml:"volumeMounts"`
		Security   yaml.Node `yaml:"securityContext"`
		Readiness  podProbe  `yaml:"readinessProbe"`
		Liveness   podProbe  `yaml:"livenessProbe"`
	}
	podVariable struct{ Name, Value string }
	namedPort   struct {
		Name   string
		Number int    `yaml:"containerPort"`
		Target string `yaml:"targetPort"`
	}
	podProbe struct {
		Get httpTarget `yaml:"httpGet"`
	}
	httpTarget  struct{ Port, Path string }
	serviceSpec struct {
		Selector map[string]string
		Ports    [1]namedPort
	}
	monitorSpec struct {
		Selector  labelSelector
		Endpoints [1]httpTarget
	}
)

// These have only fields that the schema of a PrometheusRule allows.
type (
	ruleSpec  struct{ Groups []ruleGroup }
	ruleGroup struct {
		Name  string
		Rules []operatorRule
	}
	operatorRule struct {
		Record, Alert, Expr, For string            `yaml:",omitempty"`
		KeepFiringFor            string            `yaml:"keep_firing_for,omitempty"`
		Labels, Annotations      map[string]string `yaml:",omitempty"`
	}
)

func writeTemp(t *testing.T, name, text string) (path string) {
	path = filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// helm runs Helm with a file for each of values, of which later ones win. It does not get the developer's cluster.
func helm(t *testing.T, args []string, values ...string) ([]byte, error) {
	require.NoError(t, need("helm", "Helm, as .ci/run full does"))
	for _, text := range values {
		args = append(args, "--values", writeTemp(t, "values.yaml", text))
	}
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "helm", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+os.DevNull, "KUBECACHEDIR="+t.TempDir()), &complaints
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("helm failed: %w\n%s%s", err, output, &complaints)
	}
	return output, nil
}

// renderChart adds values to the least ones. The release's name must not be taken for a number.
func renderChart(t *testing.T, from string, values ...string) manifests {
	return parseManifests(t, testkit.Must(helm(t, []string{"template", "1e3", from}, append([]string{leastValues}, values...)...))(t))
}

func parseManifests(t *testing.T, output []byte) manifests {
	all := manifests{}
	for decoder := yaml.NewDecoder(bytes.NewReader(output)); ; {
		var m manifest
		err := decoder.Decode(&m)
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		require.NotContains(t, all, m.Kind)
		all[m.Kind] = m
	}
}

func (m manifests) kinds() []string { return slices.Sorted(maps.Keys(m)) }

func (m manifests) pod(t *testing.T) podTemplate {
	return specOf[deploymentSpec](t, m["Deployment"]).Template
}

// files returns the content of the Secret.
func (m manifests) files(t *testing.T) map[string]string {
	files := map[string]string{}
	for name, encoded := range m["Secret"].Data {
		files[name] = string(testkit.Must(base64.StdEncoding.DecodeString(encoded))(t))
	}
	return files
}

func specOf[Spec deploymentSpec | serviceSpec | monitorSpec | ruleSpec](t *testing.T, m manifest) (spec Spec) {
	require.NoError(t, m.Spec.Decode(&spec))
	return spec
}

func yamlText(t *testing.T, node yaml.Node) string {
	return string(testkit.Must(yaml.Marshal(&node))(t))
}

// arguments are what the process gets from Kubernetes, which reads $$ as $ and $(NAME) as a variable.
func (c podContainer) arguments() (args []string) {
	for _, arg := range c.Args {
		args = append(args, regexp.MustCompile(`\$\$|\$\(.*?\)`).ReplaceAllStringFunc(arg, func(match string) string {
			if match == "$$" {
				return "$"
			}
			return "a variable's value"
		}))
	}
	return args
}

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

// laggingCluster wants TLS and a login. Its groups have a lag of 7.
func laggingCluster(t *testing.T, groups ...string) *suite.Cluster {
	cluster := suite.StartFake(t, suite.Setup{Secure: true})
	orders := cluster.CreateTopic("orders", nil, 10)
	for _, group := range groups {
		cluster.Commit(group, orders[0], 3)
	}
	return cluster
}

// loginTo returns a client.properties that lacks only whom to trust.
func loginTo(cluster *suite.Cluster) string {
	return fmt.Sprintf("security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-256\nsasl.username=%s\nsasl.password=%s\n", cluster.Security.User, cluster.Security.Password)
}

// startServing starts the command, which is to serve on loopback, and returns its URL without a path.
func startServing(t *testing.T, cmd *exec.Cmd) (url string) {
	log := new(testkit.Output)
	cmd.Stderr = log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	testkit.Eventually(t, func(t *assert.CollectT) {
		url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(log.String())
		assert.NotEmpty(t, url, log)
	})
	return url
}

// awaitSeries waits until the lines of a page for the metrics whose names match are those that are wanted.
func awaitSeries(t *testing.T, url, names string, want ...string) {
	pattern := regexp.MustCompile(`(?m)^(` + names + `)\{.*$`)
	testkit.Eventually(t, func(t *assert.CollectT) {
		assert.ElementsMatch(t, want, pattern.FindAllString(testkit.Get(t, url), -1))
	})
}

func TestChartStartsTheCommand(t *testing.T) {
	program := testkit.BuildCommand(t)
	for name, c := range map[string]struct {
		values string
		want   []string
	}{
		"watch": {"{}", []string{`group_lag{client_id="kafka-otel",group_id="pay$",partition="0",topic="orders"} 7`}},
		"watch with labels": {"{labels: {cluster: $(eu)}, owners: false}", []string{
			`group_lag{client_id="kafka-otel",cluster="$(eu)",group_id="pay$",partition="0",topic="orders"} 7`,
		}},
		"exporter": {"{mode: exporter, labels: {cluster: eu}, owners: false}", []string{
			`group_lag{client_id="kafka-otel",cluster="eu",group_id="pay$",partition="0",topic="orders"} 7`,
			`kafka_consumergroup_lag{cluster="eu",consumergroup="pay$",partition="0",topic="orders"} 7`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := laggingCluster(t, "pay$", "pay-test", "audit")
			release := renderChart(t, chart, c.values, fmt.Sprintf(`
brokers: [%q]
interval: 100ms
includeGroups: ['pay\$$', pay-.*]
excludeGroups: [.*-test]
includeTopics: [orders]
excludeTopics: [__.*]
stuckAfter: [10m, nightly-.*=26h]
maxDelay: [1d]
config: {properties: %q, base64Files: {ca.pem: %s}}
serviceMonitor: {enabled: true}`, cluster.Brokers[0], loginTo(cluster)+"ssl.ca.location=ca.pem",
				base64.StdEncoding.EncodeToString(testkit.Must(os.ReadFile(cluster.Security.Certificate.File))(t))))

			mounted, container := t.TempDir(), release.pod(t).Spec.Containers[0]
			for name, content := range release.files(t) {
				require.NoError(t, os.WriteFile(filepath.Join(mounted, name), []byte(content), 0o600))
			}
			here := strings.NewReplacer("/etc/kafka-otel", mounted, fmt.Sprint("=:", container.Ports[0].Number), "=127.0.0.1:0")
			cmd := exec.CommandContext(t.Context(), program)
			for _, arg := range container.arguments() {
				cmd.Args = append(cmd.Args, here.Replace(arg))
			}
			require.Contains(t, cmd.Args[2], "=127.0.0.1:0")
			cmd.Dir, cmd.Env = here.Replace(container.WorkingDir), []string{}
			for _, variable := range container.Env {
				cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
			}
			url := startServing(t, cmd)

			awaitSeries(t, url+specOf[monitorSpec](t, release["ServiceMonitor"]).Endpoints[0].Path, "group_lag|kafka_consumergroup_lag", c.want...)
			for _, probe := range []podProbe{container.Readiness, container.Liveness} {
				assert.Equal(t, "ok", testkit.Get(t, url+probe.Get.Path))
			}
		})
	}
}

// withOperatorLabels adds what the Prometheus Operator gives the targets of a ServiceMonitor. Each instance is a pod.
func withOperatorLabels(series []drills.Series) []drills.Series {
	instance := regexp.MustCompile(`\binstance="(\w+)"`)
	for i := range series {
		series[i].Series = instance.ReplaceAllString(series[i].Series, `$0,pod="pod-$1",container="main",endpoint="http",namespace="kafka",service="svc"`)
	}
	return series
}

// A group gets stuck in minute 5, and is cured in minute 25. docs/kubernetes.md says what an update of the watcher does to its page.
func TestChartsUpdateGivesOnePage(t *testing.T) {
	rules := specOf[ruleSpec](t, renderChart(t, chart, fullValues)["PrometheusRule"])
	var scaling ruleSpec
	text, query := scalingRules(t)
	require.NoError(t, yaml.Unmarshal([]byte(text), &scaling))
	rules.Groups = append(append(rules.Groups, scaling.Groups...), ruleGroup{"size", []operatorRule{{Alert: "ThreeConsumers", Expr: query + " == 3"}}})
	file := writeTemp(t, "rules.yaml", string(testkit.Must(yaml.Marshal(rules))(t)))

	for name, c := range map[string]struct{ newFrom, oldUntil, pageInMinute int }{
		"a page that fires goes on":                {16, 17, 13},
		"a page that is yet to fire comes later":   {8, 9, 16},
		"it is on time if the old one stays 6 min": {8, 14, 13},
	} {
		t.Run(name, func(t *testing.T) {
			series, end := record(t, func(s *story) {
				cluster := running(scaledGroup)
				stopOld := s.watch(cluster)
				s.until(5)
				cluster.Run(scaledGroup, 3, 0)
				s.until(c.newFrom)
				s.watch(cluster)
				s.until(c.oldUntil)
				stopOld()
				s.until(25)
				cluster.Run(scaledGroup, 3, 600)
				s.until(32)
			})
			history := drills.Evaluate(t, file, withOperatorLabels(series), end)
			pages := history.Pages()
			require.Len(t, pages, 1)
			assert.Equal(t, map[string]string{
				"alertname": "KafkaGroupStalled", "severity": "critical", "problem": "stalled", "cluster_id": scaledCluster, "group_id": scaledGroup,
				"job": drills.WatcherJob, "namespace": "kafka", "service": "svc", "endpoint": "http",
			}, pages[0].Labels)
			require.Len(t, pages.Firing(), 1)
			firing := pages.Firing()[0]
			assert.Equal(t, []int{c.pageInMinute, 28}, []int{int(firing.From / time.Minute), int(firing.Until / time.Minute)})

			sizes := history.Where("alertname", "ThreeConsumers")
			assert.Len(t, sizes, 1, "KEDA takes only one series")
			assert.Equal(t, []drills.Span{{From: 30 * time.Second, Until: end.Truncate(time.Minute) + drills.ScrapeInterval}}, sizes.Firing())
		})
	}
}
