package connect

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"
	"time"
)

// unsecured begins the options of a token with no signature, which only test clusters take.
const unsecured = "unsecuredLogin"

func isUnsecured(options map[string]string) bool {
	for name := range options {
		if strings.HasPrefix(name, unsecured) {
			return true
		}
	}
	return false
}

// unsecuredOptions turns librdkafka's settings for such a token into Java's options. It is nil if there are none.
func (s *settings) unsecuredOptions() map[string]string {
	config := s.take("sasl.oauthbearer.config")
	if s.choose(s.take("enable.sasl.oauthbearer.unsecure.jwt"), "false", "true") == "false" {
		return nil
	}
	given := map[string]string{}
	for pair := range strings.FieldsSeq(config.value) {
		name, value, _ := strings.Cut(pair, "=")
		given[name] = value
	}
	if given["principal"] == "" {
		s.failf("sasl.oauthbearer.config needs principal=NAME")
	}
	given[unsecured+"StringClaim_"+cmp.Or(given["principalClaimName"], "sub")] = given["principal"]
	given[unsecured+"LifetimeSeconds"] = given["lifeSeconds"]
	if scope := given["scope"]; scope != "" {
		given[unsecured+"ListClaim_"+cmp.Or(given["scopeClaimName"], "scope")] = "," + scope
	}
	return given
}

func (s *settings) unsecuredTokens(options map[string]string) tokenFunc {
	life := s.duration(setting{"the lifetime of an unsigned token", cmp.Or(options[unsecured+"LifetimeSeconds"], "3600")}, time.Second)
	given := claims{}
	for option, value := range options {
		switch kind, name, _ := strings.Cut(option, "_"); kind {
		case unsecured + "StringClaim":
			given[name] = claimOf(value)
		case unsecured + "NumberClaim":
			number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
			if given[name] = strconv.AppendFloat(nil, number, 'f', -1, 64); err != nil {
				s.failf("%q in the JAAS login is no number", option)
			}
		case unsecured + "ListClaim":
			if value != "" { // Its first character is its separator.
				given[name] = claimOf(strings.Split(value, string([]rune(value)[0]))[1:])
			}
		}
	}
	return func(context.Context) (string, error) {
		payload, now := maps.Clone(given), time.Now()
		payload["iat"], payload["exp"] = timeClaim(now), timeClaim(now.Add(life))
		token, err := unsignedJWT(claims{"alg": claimOf("none")}, payload)
		return token + ".", err
	}
}
