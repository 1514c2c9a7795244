package connect

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
)

// The callback handlers of aws-msk-iam-auth, Amazon's library for Java.
const (
	iamHandler      = "software.amazon.msk.auth.iam.IAMClientCallbackHandler"
	iamTokenHandler = "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler"
)

var (
	// hostsRegion finds a region in one label of a host's name. It is narrow, so that my-kafka-1.example.com has none.
	hostsRegion = regexp.MustCompile(`(?:^|-)((?:eusc-)?[a-z]{2}(?:-gov|-iso[a-z]?)?-(?:central|north|south|(?:north|south)?(?:east|west))-\d+)(?:-|$)`)
	anyRegion   = regexp.MustCompile(`^[a-z]+(?:-[a-z]+)+-\d+$`)
)

// iam is the login of Amazon MSK, as AWS_MSK_IAM or as OAUTHBEARER. Both send a signed request to connect.
// franz-go's sasl/aws has only the first, and cannot be told the region, so the SDK's own signer serves both.
type iam struct {
	name     string
	region   string // empty unless aws.region is given
	source   iamSource
	identity expiring[iamIdentity]
}

func (s *settings) iam(name string) sasl.Mechanism {
	l, region := s.login(iamModules), s.take("aws.region")
	if region.word() != "" && !anyRegion.MatchString(region.word()) {
		s.failf("%s: give a region, such as eu-west-1", region)
	}
	if l.err != nil { // It may name a role, and the login would then be another's than the user believes.
		s.warn(l.err.Error() + ", so the AWS SDK's own chain gives the credentials")
	}
	if provider := l.option("awsMskRegionProvider"); provider.value != "" && region.value == "" {
		s.warn(provider.name + " is ignored, since it needs a JVM: set aws.region")
	}
	return &iam{name: name, region: region.word(), source: s.iamSource(l)}
}

func (m *iam) Name() string { return m.name }

func (m *iam) Authenticate(ctx context.Context, broker string) (sasl.Session, []byte, error) {
	host, _, _ := net.SplitHostPort(broker) // It could be dialled.
	region := cmp.Or(m.region, regionOf(host))
	identity, err := m.identity.get(func() (iamIdentity, time.Time, error) { return m.source.identity(ctx, region) })
	if err != nil {
		return nil, nil, err
	}
	region = cmp.Or(region, identity.region)
	if m.name == mechanismOAuth {
		host = "kafka." + region + ".amazonaws.com" // A token is for all the brokers of a region.
	}
	signed, err := signConnect(ctx, identity, host, region)
	if err != nil {
		return nil, nil, fmt.Errorf("sign the login to Amazon MSK: %w", err)
	}
	if m.name == mechanismOAuth {
		token := base64.RawURLEncoding.EncodeToString([]byte(signed.String()))
		return oauth.Auth{Token: token}.AsMechanism().Authenticate(ctx, broker)
	}
	fields := map[string]string{"version": "2020_10_22", "host": host}
	for name, values := range signed.Query() {
		fields[strings.ToLower(name)] = values[0]
	}
	message, err := json.Marshal(fields)
	return oneMessage{}, message, err
}

// regionOf is empty for a host whose name has none.
func regionOf(host string) (region string) {
	for label := range strings.SplitSeq(strings.ToLower(host), ".") {
		if match := hostsRegion.FindStringSubmatch(label); match != nil {
			region = match[1] // The last counts, since the name of the cluster comes before it.
		}
	}
	return region
}

// signConnect returns the URL of a request to connect, with its signature in the query. Nobody fetches it.
func signConnect(ctx context.Context, identity iamIdentity, host, region string) (*url.URL, error) {
	query := url.Values{"Action": {"kafka-cluster:Connect"}, "X-Amz-Expires": {"900"}}
	request := &http.Request{Method: http.MethodGet, URL: &url.URL{Scheme: "https", Host: host, Path: "/", RawQuery: query.Encode()}}
	emptyBody := fmt.Sprintf("%x", sha256.Sum256(nil))
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, identity.keys, request, emptyBody, "kafka-cluster", region, time.Now())
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(signed + "&User-Agent=" + defaultClientID) // The signature must not cover that.
	return address, withoutURL(err)
}

// oneMessage is a login that the broker's first answer ends. A refusal comes as an error of the request.
type oneMessage struct{}

func (oneMessage) Challenge([]byte) (done bool, _ []byte, _ error) { return true, nil, nil }
