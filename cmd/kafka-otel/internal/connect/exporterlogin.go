package connect

import (
	"cmp"
	"slices"
	"strings"
)

// exporterMechanisms has Kafka's name for each of kafka_exporter's, and for each of Kafka's own, without - and _.
var exporterMechanisms = map[string]string{
	"plain":       mechanismPlain,
	"scramsha256": mechanismScram256, "sha256": mechanismScram256,
	"scramsha512": mechanismScram512, "sha512": mechanismScram512,
	"oauthbearer": mechanismOAuth,
	"gssapi":      mechanismKerberos,
	"awsiam":      mechanismIAM, "awsmskiam": mechanismIAM,
}

func exporterMechanism(given setting) string {
	return exporterMechanisms[strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(given.word()))]
}

// variable is as it was given, where a settings' environment has lost the spaces at its ends.
func variable(environment []string, name string) setting {
	for _, entry := range slices.Backward(environment) {
		if value, is := strings.CutPrefix(entry, name+"="); is && value != "" {
			return setting{name, value}
		}
	}
	return setting{}
}

// applyLogin passes over the flags of other mechanisms, which charts give too.
func (f ExporterFlags) applyLogin(s *settings, environment []string) {
	if f["sasl.handshake"] == "false" {
		s.failf("--sasl.handshake=false is not supported: kafka-otel begins every login with Kafka's handshake, so leave the flag out")
	}
	user, password := f.get("sasl.username"), cmp.Or(f.get("sasl.password"), variable(environment, "SASL_USER_PASSWORD"))
	switch f.applyMechanism(s) {
	case mechanismOAuth:
		f.applyOAuth(s, user, password, variable(environment, "SASL_OAUTHBEARER_TOKEN_URL"))
	case mechanismKerberos:
		f.applyKerberos(s, user, password)
	case mechanismIAM:
		// AWS sets the variable for whatever runs there, so it says less than a setting does.
		s.setLiteral(cmp.Or(f.get("sasl.aws-region"), s.peek("aws.region"), variable(environment, "AWS_REGION")), "aws.region")
	default:
		s.setLiteral(user, "sasl.username")
		s.setPassword(password, "sasl.password")
	}
}

// applyMechanism returns the one that is in force, by Kafka's name.
func (f ExporterFlags) applyMechanism(s *settings) string {
	given, fromSettings := f.get("sasl.mechanism"), s.peek("sasl.mechanism", "sasl.mechanisms")
	if given.value == "" && (fromSettings.value != "" || f["sasl.enabled"] == "") {
		return exporterMechanism(cmp.Or(fromSettings, setting{value: mechanismKerberos})) // A file that turns SASL on has Kafka's default.
	}
	name := exporterMechanism(cmp.Or(given, setting{value: mechanismPlain}))
	if name == "" {
		s.failf("%s: give plain, scram-sha256, scram-sha512, oauthbearer, gssapi or awsiam", given)
	}
	s.setLiteral(setting{"--sasl.mechanism", name}, "sasl.mechanism", "sasl.mechanisms")
	return name
}

func (f ExporterFlags) applyOAuth(s *settings, id, secret, urlVariable setting) {
	const keys = "sasl.oauthbearer."
	s.setLiteral(cmp.Or(f.get("sasl.oauthbearer-token-url"), urlVariable), keys+"token.endpoint.url")
	s.setLiteral(id, keys+"client.credentials.client.id", keys+"client.id")
	s.setPassword(secret, keys+"client.credentials.client.secret", keys+"client.secret")
	scopes := f.get("sasl.oauthbearer-scopes")
	s.setLiteral(setting{scopes.name, strings.Join(strings.Fields(strings.ReplaceAll(scopes.value, ",", " ")), " ")}, keys+"scope")
	if secret.value != "" && s.peek(keys+"header.urlencode").value == "" {
		s.set(secret.name, keys+"header.urlencode", "true") // The provider is used to that from kafka_exporter.
	}
	if f["sasl.mechanism"] == "" || s.peek("sasl.jaas.config", loginFileKey).value != "" {
		return // Whoever wrote settings gets errors in the words of those.
	}
	address := strings.ToLower(s.peek(keys + "token.endpoint.url").word())
	if !hasPrefix(address, []string{"https:", "http:", "file:"}) {
		s.failf("--sasl.mechanism=oauthbearer needs a URL with https or http, in --sasl.oauthbearer-token-url or SASL_OAUTHBEARER_TOKEN_URL")
	}
}

func (f ExporterFlags) applyKerberos(s *settings, user, password setting) {
	const keytabKey = "sasl.kerberos.keytab"
	if realm := f["sasl.realm"]; realm != "" && user.value != "" && !strings.Contains(user.value, "@") {
		user.value += "@" + realm
	}
	s.setLiteral(user, "sasl.kerberos.principal")
	s.setLiteral(f.get("sasl.service-name"), "sasl.kerberos.service.name")
	s.setLiteral(f.get("sasl.kerberos-config-path"), "java.security.krb5.conf")
	// A chart names a keytab whatever the type is.
	if kind := f["sasl.kerberos-auth-type"]; strings.EqualFold(kind, "keytabAuth") || kind == "" && password.value == "" {
		s.setLiteral(f.get("sasl.keytab-path"), keytabKey, "sasl.password")
	} else {
		s.setPassword(password, "sasl.password", keytabKey)
	}
}
