package connect

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"cloud.google.com/go/compute/metadata"
	"github.com/twmb/franz-go/pkg/sasl"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const (
	googleHandler = "com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler"

	// The variables that Google's handler reads.
	googleFileVariable      = "GOOGLE_APPLICATION_CREDENTIALS"
	googlePrincipalVariable = "GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL"
)

var impersonatedAccount = regexp.MustCompile(`/serviceAccounts/([^/]+):generateAccessToken$`)

// google returns the login of Google's Managed Service for Apache Kafka.
func (s *settings) google() sasl.Mechanism {
	s.login(tokenModules) // It has no options.
	// People put the key itself into this variable, and the library's error would repeat it.
	if file := (setting{googleFileVariable, s.environment[googleFileVariable]}); file.value != "" && !json.Valid(s.readFile(file)) {
		s.failf("%s: it is not JSON", file)
	}
	principal, latest := s.environment[googlePrincipalVariable], new(expiring[string])
	return bearer(func(ctx context.Context) (string, error) {
		return latest.get(func() (string, time.Time, error) { return googleToken(ctx, principal) })
	}, nil)
}

// googleToken has the form of a JWT, with Google's access token in the place of the signature.
// principal is empty unless the user gives it.
func googleToken(ctx context.Context, principal string) (token string, renewAt time.Time, _ error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: providerTimeout})
	found, err := google.FindDefaultCredentials(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return "", renewAt, fmt.Errorf("check %s, or run gcloud auth application-default login: %w", googleFileVariable, err)
	}
	access, err := found.TokenSource.Token()
	if err != nil {
		return "", renewAt, fmt.Errorf("with Google's default credentials: %w", withoutGooglesAnswer(err))
	}
	if principal == "" {
		if principal, err = googlePrincipal(ctx, found, access); err != nil {
			return "", renewAt, fmt.Errorf("%w, and %s does not name the account", err, googlePrincipalVariable)
		}
	}
	token, err = unsignedJWT(
		claims{"typ": claimOf("JWT"), "alg": claimOf("GOOG_OAUTH2_TOKEN")},
		claims{"exp": timeClaim(access.Expiry), "iat": timeClaim(time.Now()), "scope": claimOf("kafka"), "sub": claimOf(principal)})
	return token + "." + base64.RawURLEncoding.EncodeToString([]byte(access.AccessToken)), access.Expiry.Add(-tokenMargin), err
}

// googlePrincipal returns whose the token is. Each kind of credentials says that in a place of its own.
func googlePrincipal(ctx context.Context, found *google.Credentials, access *oauth2.Token) (string, error) {
	if found.JSON == nil {
		return machinesAccount(ctx)
	}
	var file struct {
		ServiceAccount   string `json:"client_email"`
		ImpersonationURL string `json:"service_account_impersonation_url"`
	}
	_ = json.Unmarshal(found.JSON, &file) // The library has read it.
	if match := impersonatedAccount.FindStringSubmatch(file.ImpersonationURL); match != nil {
		return match[1], nil
	}
	var person struct{ Email string }
	idToken, _ := access.Extra("id_token").(string)
	if parts := strings.Split(idToken, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &person) // Without an address, the error below says what to do.
	}
	if principal := cmp.Or(file.ServiceAccount, person.Email); principal != "" {
		return principal, nil
	}
	return "", errors.New("the credentials do not say whose they are")
}

func machinesAccount(ctx context.Context) (string, error) {
	account, err := metadata.EmailWithContext(ctx, "default")
	if err != nil {
		return "", fmt.Errorf("ask Google's metadata server for the account: %w", err)
	}
	if strings.HasSuffix(account, ".svc.id.goog") { // That is GKE's pool of workloads, and no account.
		return "", errors.New(`the pod's service account lacks the annotation iam.gke.io/return-principal-id-as-email: "true"`)
	}
	return account, nil
}

// withoutGooglesAnswer keeps the status and the code of a refusal, such as invalid_grant.
func withoutGooglesAnswer(err error) error {
	refused, isRefusal := errors.AsType[*oauth2.RetrieveError](err)
	if !isRefusal {
		return err
	}
	var answer struct{ Error string }
	_ = json.Unmarshal(refused.Body, &answer) // The status is enough.
	return fmt.Errorf("%w (%s)", refusal(refused.Response.StatusCode), cmp.Or(answer.Error, "with no code"))
}
