package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	awscredentials "github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

const (
	// iamMargin is how long before their end temporary keys are replaced. MSK ends a session with its keys,
	// and franz-go logs in again a few minutes before that.
	iamMargin = 5 * time.Minute

	// iamRereading is how long keys with no end are kept, since another program may replace them in ~/.aws.
	iamRereading = time.Minute
)

// iamIdentity is what the SDK has found.
type iamIdentity struct {
	keys   aws.Credentials
	region string
}

// iamSource is where the JAAS login says that the keys come from. The zero value is the SDK's own chain.
type iamSource struct {
	profile                   string
	role, session, externalID string
	stsRegion                 string
	fips                      bool
	rolesKeys                 aws.Credentials // those that ask for the role, unless the chain's do
}

func (s *settings) iamSource(l login) iamSource {
	// Java takes the profile's own keys too, and does not ask for the role with them.
	if profile := l.option("awsProfileName"); profile.value != "" {
		s.prefer(profile, l.option("awsRoleArn"))
		return iamSource{profile: profile.value}
	}
	if l.options["awsRoleArn"] == "" {
		return iamSource{}
	}
	keys := aws.Credentials{
		AccessKeyID: l.options["awsRoleAccessKeyId"], SecretAccessKey: l.options["awsRoleSecretAccessKey"], SessionToken: l.options["awsRoleSessionToken"],
	}
	if (keys.AccessKeyID == "") != (keys.SecretAccessKey == "") {
		s.failf("the JAAS login needs both of awsRoleAccessKeyId and awsRoleSecretAccessKey, or neither")
	}
	return iamSource{
		role: l.options["awsRoleArn"], externalID: l.options["awsRoleExternalId"], rolesKeys: keys,
		session:   cmp.Or(l.options["awsRoleSessionName"], "aws-msk-iam-auth"), // Java's, which a policy may name
		stsRegion: l.options["awsStsRegion"], fips: l.isTrue("awsShouldUseFips"),
	}
}

// identity reads the SDK's settings anew. brokersRegion is empty if it is not known.
func (source iamSource) identity(ctx context.Context, brokersRegion string) (_ iamIdentity, renewAt time.Time, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 2*providerTimeout) // A role takes two requests.
	defer cancel()
	sdk, err := source.load(ctx, brokersRegion)
	if err != nil {
		return iamIdentity{}, renewAt, fmt.Errorf("read the AWS settings for %s: %w", source, err)
	}
	if sdk.Region == "" {
		instance, err := imds.NewFromConfig(sdk).GetRegion(ctx, nil)
		if err != nil {
			return iamIdentity{}, renewAt, errors.New("neither the broker's name nor the AWS settings have a region: set aws.region or AWS_REGION")
		}
		sdk.Region = instance.Region
	}
	keys, err := source.provider(sdk).Retrieve(ctx)
	if err != nil {
		return iamIdentity{}, renewAt, fmt.Errorf("get AWS credentials from %s: %w", source, withoutAWSSecrets(err))
	}
	if renewAt = time.Now().Add(iamRereading); keys.CanExpire {
		renewAt = keys.Expires.Add(-iamMargin)
	}
	return iamIdentity{keys, sdk.Region}, renewAt, nil
}

func (source iamSource) load(ctx context.Context, brokersRegion string) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithSharedConfigProfile(source.profile), config.WithDefaultRegion(brokersRegion), config.WithLogger(logging.Nop{}),
		// The SDK would name each session anew, and a broker refuses a second login on a connection under another name.
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = cmp.Or(o.RoleSessionName, defaultClientID) }),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, defaultClientID)
		}),
	}
	if source.rolesKeys.HasKeys() {
		options = append(options, config.WithCredentialsProvider(awscredentials.StaticCredentialsProvider{Value: source.rolesKeys}))
	}
	if source.fips {
		options = append(options, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	return config.LoadDefaultConfig(ctx, options...)
}

func (source iamSource) provider(sdk aws.Config) aws.CredentialsProvider {
	if source.role == "" {
		return sdk.Credentials
	}
	sdk.Region = cmp.Or(source.stsRegion, sdk.Region)
	return stscreds.NewAssumeRoleProvider(sts.NewFromConfig(sdk), source.role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration = source.session, time.Hour // That is what Java gets.
		if source.externalID != "" {
			o.ExternalID = &source.externalID
		}
	})
}

// String names the setting, for errors.
func (source iamSource) String() string {
	switch {
	case source.profile != "":
		return "awsProfileName in the JAAS login"
	case source.role != "":
		return "awsRoleArn in the JAAS login"
	}
	return "the SDK's chain (AWS_ACCESS_KEY_ID, AWS_PROFILE, or the role of the pod or the machine)"
}

// withoutAWSSecrets leaves out what may hold keys: a program's output, and the request that a refusal repeats.
func withoutAWSSecrets(err error) error {
	if _, ofProgram := errors.AsType[*processcreds.ProviderError](err); ofProgram {
		return errors.New("the profile's credential_process fails, or prints no credentials")
	}
	refused, isRefusal := errors.AsType[smithy.APIError](err)
	switch {
	case !isRefusal:
		return err
	case refused.ErrorCode() == "AccessDenied": // This one says who lacks which right.
		return fmt.Errorf("AWS answers AccessDenied: %s", refused.ErrorMessage())
	}
	return fmt.Errorf("AWS answers %s", refused.ErrorCode())
}
