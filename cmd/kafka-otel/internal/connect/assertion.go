package connect

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"time"
)

const assertionKeys = "sasl.oauthbearer.assertion."

// assertions returns the signed tokens that stand for a secret at the token endpoint, or nil if there are none.
func (s *settings) assertions() tokenFunc {
	defer s.ignore(assertionKeys) // Java too, when a file has the whole assertion.
	if file := s.take(assertionKeys + "file"); file.value != "" {
		return fileTokens(file.word())
	}
	source, text := s.textOrFile(s.take(assertionKeys+"private.key.pem"), s.take(assertionKeys+"private.key.file"))
	if source == "" {
		return nil
	}
	algorithm := s.choose(s.take(assertionKeys+"algorithm"), "RS256", "ES256")
	sign := s.signer(source, algorithm, s.pemKey(source, text, s.take(assertionKeys+"private.key.passphrase"), assertionKeys+"private.key.passphrase"))
	header, given := s.assertionClaims()
	header["alg"], header["typ"] = claimOf(algorithm), claimOf("JWT")
	seconds := func(key, usual string) time.Duration {
		given := s.take(assertionKeys + key)
		return s.duration(setting{given.name, cmp.Or(given.value, usual)}, time.Second)
	}
	life, leeway := seconds("claim.exp.seconds", "300"), seconds("claim.nbf.seconds", "60")
	withID := s.choose(s.take(assertionKeys+"claim.jti.include"), "false", "true") == "true"
	return func(context.Context) (string, error) {
		payload, now := maps.Clone(given), time.Now()
		payload["iat"], payload["exp"], payload["nbf"] = timeClaim(now), timeClaim(now.Add(life)), timeClaim(now.Add(-leeway))
		if withID {
			payload["jti"] = claimOf(rand.Text())
		}
		token, err := unsignedJWT(header, payload)
		if err != nil {
			return "", err
		}
		digest := sha256.Sum256([]byte(token))
		signature, err := sign(digest[:])
		return token + "." + base64.RawURLEncoding.EncodeToString(signature), err
	}
}

// assertionClaims returns those that never change. The template wins over the settings, as in Java.
func (s *settings) assertionClaims() (header, payload claims) {
	var template struct{ Header, Payload claims }
	if file := s.take(assertionKeys+"template.file", assertionKeys+"jwt.template.file"); file.value != "" {
		if json.Unmarshal(s.readFile(file), &template) != nil {
			s.failf(`%s: give JSON with the objects "header" and "payload"`, file)
		}
	}
	header, payload = claims{}, claims{}
	for _, name := range []string{"aud", "iss", "sub"} {
		if given := s.take(assertionKeys + "claim." + name); given.value != "" {
			payload[name] = claimOf(given.value)
		}
	}
	maps.Copy(header, template.Header)
	maps.Copy(payload, template.Payload)
	return header, payload
}

func (s *settings) signer(source, algorithm string, key crypto.PrivateKey) func(digest []byte) ([]byte, error) {
	if key, ok := key.(*rsa.PrivateKey); ok && algorithm == "RS256" {
		return func(digest []byte) ([]byte, error) { return rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest) }
	}
	if key, ok := key.(*ecdsa.PrivateKey); ok && algorithm == "ES256" && key.Curve == elliptic.P256() {
		return func(digest []byte) ([]byte, error) {
			first, second, err := ecdsa.Sign(rand.Reader, key, digest)
			if err != nil {
				return nil, err
			}
			return append(first.FillBytes(make([]byte, 32)), second.FillBytes(make([]byte, 32))...), nil
		}
	}
	s.failf("%s: this is no key for %s: check %salgorithm", source, algorithm, assertionKeys)
	return nil
}
