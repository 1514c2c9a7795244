//go:build integration

package integration

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kafkaotel/kafka-otel/test/testkit"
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
