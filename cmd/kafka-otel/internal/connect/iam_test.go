package connect

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sasl"
	franzaws "github.com/twmb/franz-go/pkg/sasl/aws"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// The two files of Amazon's documentation, without TLS. Each ends in the middle of its JAAS login.
const (
	iamFile = `security.protocol=SASL_PLAINTEXT
sasl.mechanism=AWS_MSK_IAM
sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler
sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required `
	iamTokenFile = `security.protocol=SASL_PLAINTEXT
sasl.mechanism=OAUTHBEARER
sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler
sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler
` + oauthModule

	roleARN      = "arn:aws:iam::123456789012:role/watcher"
	sessionToken = "a+b/c= d"
)

// secretOf is the secret that the servers have for an access key.
func secretOf(key string) string { return secret + "/" + key }

// signedRequest returns the host and the query in either form of the login.
func signedRequest(mechanism string, message []byte) (host string, query url.Values, _ error) {
	if mechanism == mechanismOAuth {
		text, _ := base64.RawURLEncoding.DecodeString(bearerToken(message))
		address, err := url.Parse(string(text))
		if err != nil || address.Scheme != "https" || address.Path != "/" || !address.Query().Has("User-Agent") {
			return "", nil, errors.New("malformed token")
		}
		query = address.Query()
		query.Del("User-Agent")
		return address.Host, query, nil
	}
	var fields map[string]string
	if json.Unmarshal(message, &fields) != nil || fields["version"] != "2020_10_22" || fields["user-agent"] == "" {
		return "", nil, errors.New("malformed message")
	}
	query = url.Values{}
	for name := range strings.FieldsSeq("Action X-Amz-Algorithm X-Amz-Credential X-Amz-Date X-Amz-Expires X-Amz-Security-Token X-Amz-SignedHeaders X-Amz-Signature") {
		if value, has := fields[strings.ToLower(name)]; has {
			query.Set(name, value)
		}
	}
	return fields["host"], query, nil
}

// checkSignature does Signature Version 4 with no SDK, and returns the key, the region, the host and the session's token.
func checkSignature(mechanism string, message []byte) (string, error) {
	host, query, err := signedRequest(mechanism, message)
	if err != nil {
		return "", err
	}
	signedAt, _ := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	credential := regexp.MustCompile(`^(\w+)/(` + signedAt.Format("20060102") + `/([\w-]+)/kafka-cluster/aws4_request)$`).FindStringSubmatch(query.Get("X-Amz-Credential"))
	life, _ := time.ParseDuration(query.Get("X-Amz-Expires") + "s")
	if credential == nil || query.Get("Action") != "kafka-cluster:Connect" || time.Since(signedAt).Abs() >= life {
		return "", errors.New("wrong scope, action or time")
	}
	key, scope, region, given := credential[1], credential[2], credential[3], query.Get("X-Amz-Signature")
	query.Del("X-Amz-Signature")
	canonical := fmt.Sprintf("GET\n/\n%s\nhost:%s\n\nhost\n%x", strings.ReplaceAll(query.Encode(), "+", "%20"), host, sha256.Sum256(nil))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", query.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))
	signature := []byte("AWS4" + secretOf(key))
	for _, part := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(part))
		signature = mac.Sum(nil)
	}
	if fmt.Sprintf("%x", signature) != given {
		return "", errors.New("wrong signature")
	}
	return strings.TrimSpace(strings.Join([]string{key, region, host, query.Get("X-Amz-Security-Token")}, " ")), nil
}

// amazon is a broker and STS, which gives the key ROLE for the seconds in the name of the role, or else for an hour.
type amazon struct {
	broker        string
	logins, roles record
}

func startAmazon(t *testing.T) *amazon {
	a := new(amazon)
	startCloud(t, a.assumeRole)
	a.broker = startCheckingBroker(t, func(mechanism string, message []byte) error {
		who, err := checkSignature(mechanism, message)
		if err == nil {
			a.logins.add(who)
		}
		return err
	})
	setKeys(t, "CHAIN", secretOf("CHAIN"))
	t.Setenv("AWS_REGION", "eu-west-1")
	return a
}

func setKeys(t *testing.T, key, secret string) {
	t.Setenv("AWS_ACCESS_KEY_ID", key)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
}

func (a *amazon) assumeRole(w http.ResponseWriter, r *http.Request) {
	caller := regexp.MustCompile(`^.*Credential=(\w+)/\d+/([\w-]+)/sts/.*`).ReplaceAllString(r.Header.Get("Authorization"), "$1@$2")
	action, role := r.FormValue("Action"), strings.TrimPrefix(r.FormValue("RoleArn"), roleARN)
	a.roles.add(strings.Fields(strings.Join([]string{
		action, caller, r.Header.Get("X-Amz-Security-Token"), r.FormValue("WebIdentityToken"), r.FormValue("RoleSessionName"), r.FormValue("ExternalId"),
	}, " "))...)
	if message, refused := map[string]string{"AccessDenied": "CHAIN may not", "SignatureDoesNotMatch": "token:" + secret}[role]; refused {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>", role, message)
		return
	}
	life, err := time.ParseDuration(role + "s")
	if err != nil {
		life = time.Hour
	}
	fmt.Fprintf(w, `<%sResponse><%[1]sResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>
<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`,
		action, secretOf("ROLE"), sessionToken, time.Now().Add(life).UTC().Format(time.RFC3339))
}

// signedFor returns what checkSignature makes of a login to a host. Nothing is sent to it.
func signedFor(t *testing.T, mechanism sasl.Mechanism, host string) string {
	_, message, err := mechanism.Authenticate(t.Context(), host+":9098")
	require.NoError(t, err)
	return testkit.Must(checkSignature(mechanism.Name(), message))(t)
}

func TestTheCheckOfSignaturesTakesAnotherClient(t *testing.T) {
	const host = "b-1.orders.abc.c2.kafka.us-east-2.amazonaws.com"
	other := franzaws.Auth{AccessKey: "KEY", SecretKey: secretOf("KEY"), SessionToken: sessionToken}.AsManagedStreamingIAMMechanism()
	assert.Equal(t, "KEY us-east-2 "+host+" "+sessionToken, signedFor(t, other, host))
}

func TestIAMInBothForms(t *testing.T) {
	a := startAmazon(t)
	for file, host := range map[string]string{
		iamFile + `awsDebugCreds=true awsMaxRetries="7" awsMaxBackOffTimeMs="500";`: "127.0.0.1",
		"security.protocol=SASL_PLAINTEXT\nsasl.mechanism=AWS_MSK_IAM":              "127.0.0.1",
		iamTokenFile + ";": "kafka.eu-west-1.amazonaws.com",
	} {
		setKeys(t, "CHAIN", secretOf("CHAIN"))
		require.NoError(t, ping(t, a.broker, file))
		assert.Equal(t, []string{"CHAIN eu-west-1 " + host}, a.logins.take())
		setKeys(t, "CHAIN", secretOf("OTHER"))
		require.ErrorContains(t, ping(t, a.broker, file), "wrong signature")
	}
	assert.Empty(t, a.roles.take())
}

func TestTheRegion(t *testing.T) {
	startAmazon(t)
	for host, region := range map[string]string{
		"b-1.orders.abc123.c2.kafka.us-east-2.amazonaws.com":            "us-east-2",
		"boot-abc.c1.kafka-serverless.ap-southeast-3.amazonaws.com":     "ap-southeast-3",
		"b-1.us-west-2.abc123.c2.kafka.cn-northwest-1.amazonaws.com.cn": "cn-northwest-1",
		"b-1.orders.abc123.c2.kafka.us-gov-west-1.amazonaws.com":        "us-gov-west-1",
		"b-1.orders.abc123.c2.kafka.eusc-de-east-1.amazonaws.eu":        "eusc-de-east-1",
		"kafka-ca-central-1-b.example.com":                              "ca-central-1",
		"my-kafka-1.example.com":                                        "eu-west-1",
	} {
		assert.Equal(t, "CHAIN "+region+" "+host, signedFor(t, mechanismOf(t, iamFile+";"), host))
		assert.Equal(t, "CHAIN "+region+" kafka."+region+".amazonaws.com", signedFor(t, mechanismOf(t, iamTokenFile+";"), host))
		assert.Equal(t, "CHAIN sa-east-1 "+host, signedFor(t, mechanismOf(t, iamFile+";\naws.region=sa-east-1"), host))
	}
}

func TestProfiles(t *testing.T) {
	a := startAmazon(t)
	t.Setenv("AWS_REGION", "")
	profile := func(key string) {
		write(t, os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), "[msk]\naws_access_key_id="+key+"\naws_secret_access_key="+secretOf(key))
	}
	profile("FIRST")
	write(t, os.Getenv("AWS_CONFIG_FILE"), "[profile msk]\nregion=eu-north-1\n[profile role]\nregion=eu-south-2\nsource_profile=msk\nrole_arn="+roleARN)
	mechanism := mechanismOf(t, iamFile+`awsProfileName="msk";`)
	assert.Equal(t, "FIRST eu-north-1 host", signedFor(t, mechanism, "host"))

	profile("SECOND")
	assert.Equal(t, "FIRST eu-north-1 host", signedFor(t, mechanism, "host"))
	mechanism.(*iam).identity.renewAt = mechanism.(*iam).identity.renewAt.Add(-time.Minute)
	assert.Equal(t, "SECOND eu-north-1 host", signedFor(t, mechanism, "host"))

	assert.Equal(t, "ROLE eu-south-2 host "+sessionToken, signedFor(t, mechanismOf(t, iamFile+`awsProfileName="role";`), "host"))
	assert.Equal(t, []string{"AssumeRole SECOND@eu-south-2 kafka-otel"}, a.roles.take())

	warnings := testkit.ExpectErrors(t)
	require.NoError(t, ping(t, a.broker, iamFile+`awsProfileName=msk awsRoleArn="`+roleARN+`" awsMskRegionProvider="a.Provider";`))
	assert.Equal(t, []string{"SECOND eu-north-1 127.0.0.1"}, a.logins.take())
	assert.Equal(t, []string{
		"warning: awsMskRegionProvider in the JAAS login is ignored, since it needs a JVM: set aws.region",
		"warning: awsRoleArn in the JAAS login is ignored, since awsProfileName in the JAAS login is given",
	}, warnings.Containing())
}

func TestAJAASFileThatCannotBeReadGetsAWarningWithIAM(t *testing.T) {
	a, warnings := startAmazon(t), testkit.ExpectErrors(t)
	require.NoError(t, ping(t, a.broker, "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=AWS_MSK_IAM", "KAFKA_OPTS=-D"+loginFileKey+"=missing"))
	assert.Equal(t, []string{
		`warning: -Djava.security.auth.login.config in KAFKA_OPTS is "missing": no such file or directory, so the AWS SDK's own chain gives the credentials`,
	}, warnings.Containing())
}

func TestRoles(t *testing.T) {
	a := startAmazon(t)
	for options, request := range map[string]string{
		``: "AssumeRole CHAIN@eu-west-1 aws-msk-iam-auth",
		`awsRoleSessionName="lag" awsStsRegion="us-west-2" awsRoleExternalId="ours"`:           "AssumeRole CHAIN@us-west-2 lag ours",
		`awsRoleAccessKeyId="OWN" awsRoleSecretAccessKey="hunter2" awsRoleSessionToken="mine"`: "AssumeRole OWN@eu-west-1 mine aws-msk-iam-auth",
	} {
		for file, host := range map[string]string{iamFile: "127.0.0.1", iamTokenFile: "kafka.eu-west-1.amazonaws.com"} {
			connect := connector(t, a.broker, file+`awsRoleArn="`+roleARN+`" `+options+";")
			assert.Empty(t, a.roles.take(), "before the first login")
			require.NoError(t, errors.Join(connect(), connect()))
			login := "ROLE eu-west-1 " + host + " " + sessionToken
			assert.Equal(t, []string{login, login}, a.logins.take())
			assert.Equal(t, []string{request}, a.roles.take())
		}
	}
}

// A pod on EKS has a token in a file, and often no region.
func TestKeysNearTheirEndAreRenewedUnderOneName(t *testing.T) {
	a := startAmazon(t)
	setKeys(t, "", "")
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_ROLE_ARN", roleARN+"290")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", save(t, "first"))
	connect := connector(t, a.broker, iamFile+";\naws.region=us-east-1")
	require.NoError(t, connect())
	write(t, os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"), "second")
	require.NoError(t, connect())
	assert.Equal(t, []string{"AssumeRoleWithWebIdentity first kafka-otel", "AssumeRoleWithWebIdentity second kafka-otel"}, a.roles.take())
}

func TestMistakesWithIAM(t *testing.T) {
	a := startAmazon(t)
	write(t, os.Getenv("AWS_CONFIG_FILE"), "[profile program]\ncredential_process=echo "+secret)
	for options, cause := range map[string]string{
		`awsRoleArn="` + roleARN + `AccessDenied";`:          "get AWS credentials from awsRoleArn in the JAAS login: AWS answers AccessDenied: CHAIN may not",
		`awsRoleArn="` + roleARN + `SignatureDoesNotMatch";`: "AWS answers SignatureDoesNotMatch",
		`awsRoleArn=role awsRoleSecretAccessKey=hunter2;`:    "needs both of awsRoleAccessKeyId and awsRoleSecretAccessKey",
		`awsProfileName=missing;`:                            "read the AWS settings for awsProfileName in the JAAS login: failed to get shared config profile, missing",
		`awsProfileName=program;`:                            "credential_process fails",
		";\naws.region=Ireland":                              `aws.region is "Ireland": give a region, such as eu-west-1`,
		";\nsasl.jaas.config=a.PlainLoginModule required;":   "supports only IAMLoginModule",
	} {
		require.ErrorContains(t, ping(t, a.broker, iamFile+options), cause)
	}
	setKeys(t, "", "")
	require.ErrorContains(t, ping(t, a.broker, iamFile+";"), "get AWS credentials from the SDK's chain (AWS_ACCESS_KEY_ID")
	t.Setenv("AWS_REGION", "")
	assert.ErrorContains(t, ping(t, a.broker, iamFile+";"), "set aws.region or AWS_REGION")
}
