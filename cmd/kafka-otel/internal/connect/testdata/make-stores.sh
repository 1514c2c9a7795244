#!/usr/bin/env bash
# make-stores.sh DIR has keytool and openssl write a client's key and its trust in every form that they have.
# DIR/cases.txt gets the settings for each, as a paragraph. Those that Java 17 cannot read say so in their first line.
# The integration tests run this afresh. The directory stores is its output, for the tests that need only Go.
set -euo pipefail
export LC_ALL=C.UTF-8 # keytool reads its arguments by the locale.
mkdir -p "$1"
cd "$1"
rm -f cases.txt

keytool() { command keytool -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC "$@" -noprompt; }
legacy=(-provider default -provider legacy)

# issue NAME SUBJECT ISSUER [OPTION...]
issue() {
	local issuer=()
	[ "$3" = itself ] || issuer=(-CA "$3.crt" -CAkey "$3.key")
	openssl req -config /dev/null -x509 -days 36500 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
		-keyout "$1.key" -out "$1.crt" -subj "/CN=$2" "${issuer[@]}" "${@:4}"
}
authority=(-addext basicConstraints=critical,CA:true)
issue ca authority itself "${authority[@]}"
issue middle middle ca "${authority[@]}"
issue client client middle -addext keyUsage=digitalSignature
issue stranger stranger itself -addext keyUsage=digitalSignature -set_serial -5 # Java takes such a number.
issue broker localhost ca -addext keyUsage=digitalSignature # Its only name is the common name.
cat client.crt middle.crt >chain.crt
cat broker.key broker.crt >broker.pem
cat stranger.key stranger.crt >stranger.pem
cat client.key chain.crt >client.pem

paragraph() { printf '%s\n' "# $1" security.protocol=SSL "${@:2}" "" >>cases.txt; }
# trusts TITLE FILE [SETTING...]
trusts() { paragraph "$1" ssl.keystore.type=PEM ssl.keystore.location=DIR/client.pem "ssl.truststore.location=DIR/$2" "${@:3}"; }
# holds TITLE FILE [SETTING...]
holds() { paragraph "$1" ssl.truststore.type=PEM ssl.truststore.location=DIR/ca.crt "ssl.keystore.location=DIR/$2" "${@:3}"; }
trust_password=ssl.truststore.password=changeit
store_password=ssl.keystore.password=changeit

# Encrypted keys in PEM. encrypt NAME REMARK OPTION...
encrypt() {
	openssl pkcs8 -topk8 -in client.key -passout pass:changeit "${@:3}" "${legacy[@]}" | cat - chain.crt >"$1.pem"
	holds "A key in $1$2" "$1.pem" ssl.keystore.type=PEM ssl.key.password=changeit
}
not_java=", not in Java 17"
for kind in SHA1-3DES MD5-DES SHA1-RC2-40 SHA1-RC2-128 SHA1-RC4-40 SHA1-RC4-128; do encrypt "$kind" "" -v1 "PBE-$kind"; done
for kind in SHA1-2DES SHA1-DES SHA1-RC2-64 MD5-RC2-64; do encrypt "$kind" "$not_java" -v1 "PBE-$kind"; done
encrypt AES-256 "$not_java" -v2 aes-256-cbc
encrypt AES-128-SHA1 "$not_java" -v2 aes-128-cbc -v2prf hmacWithSHA1
encrypt AES-192-SHA384 "$not_java" -v2 aes-192-cbc -v2prf hmacWithSHA384
encrypt DES3 "$not_java" -v2 des3
encrypt scrypt "$not_java" -scrypt -scrypt_N 1024
openssl ec -in client.key -aes128 -passout pass:changeit | cat - chain.crt >traditional.pem
holds "A key in OpenSSL's traditional form$not_java" traditional.pem ssl.keystore.type=PEM ssl.key.password=changeit

# PKCS12 from openssl. bundle NAME PASSWORD OPTION...
bundle() { openssl pkcs12 -export -inkey client.key -in chain.crt -name client -out "$1.p12" -passout "pass:$2" "${@:3}"; }
bundle openssl changeit
holds "PKCS12 as OpenSSL 3 writes it" openssl.p12 $store_password
bundle legacy changeit -legacy
holds "PKCS12 as OpenSSL 1 wrote it" legacy.p12 $store_password ssl.keystore.type=PKCS12
bundle no-mac changeit -nomac -certpbe AES-128-CBC
holds "PKCS12 that is encrypted and has no MAC" no-mac.p12 $store_password
bundle sha512 changeit -macalg sha512 -keypbe PBE-MD5-DES -certpbe PBE-SHA1-RC4-128 -nomaciter "${legacy[@]}"
holds "PKCS12 with rare algorithms" sha512.p12 $store_password
bundle empty ""
holds "PKCS12 with an empty password" empty.p12 ssl.keystore.password=
bundle clear changeit -keypbe NONE -certpbe NONE
holds "PKCS12 whose key is not encrypted$not_java" clear.p12 $store_password
bundle umlaut grüße€
holds "PKCS12 with a password beyond ASCII$not_java" umlaut.p12 'ssl.keystore.password=gr\u00fc\u00dfe\u20ac'

# Trust stores from keytool. trust FILE PASSWORD OPTION...
trust() { keytool -importcert -alias ca -file ca.crt -keystore "$1" -storepass "$2" "${@:3}"; }
trust trust.p12 changeit
trusts "PKCS12 as keytool writes it" trust.p12 $trust_password
trust open.p12 changeit -J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE -J-Dkeystore.pkcs12.macAlgorithm=NONE
trusts "PKCS12 with no MAC, as the JDK's cacerts is" open.p12 $trust_password
trusts "PKCS12 with no MAC and no password" open.p12
trust only-mac.p12 changeit -J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE
trusts "PKCS12 with a MAC that is not checked" only-mac.p12
trust umlaut.jks grüße€ -storetype JKS
trusts "JKS with a password beyond ASCII" umlaut.jks 'ssl.truststore.password=gr\u00fc\u00dfe\u20ac'
trusts "JKS with no password" umlaut.jks
trust misread.jks grÃ¼nes -storetype JKS
trusts "JKS with the password that Java makes of UTF-8" misread.jks ssl.truststore.password=grünes

# Key stores from keytool. copy FILE TYPE OPTION...
copy() {
	keytool -importkeystore -srckeystore openssl.p12 -srcstorepass changeit -srcalias client \
		-destkeystore "$1" -deststoretype "$2" -deststorepass changeit "${@:3}"
}
copy key.jks JKS -destkeypass schlüssel€
holds "JKS whose key has a password of its own" key.jks $store_password 'ssl.key.password=schl\u00fcssel\u20ac'
copy key.jceks JCEKS -destkeypass another
holds "JCEKS" key.jceks $store_password ssl.key.password=another ssl.keystore.type=JCEKS
# keytool gives a key in PKCS12 the store's password, unless it takes the file for JKS.
cp openssl.p12 two-passwords.p12
keytool -keypasswd -alias client -keystore two-passwords.p12 -storetype JKS -storepass changeit -new another
holds "PKCS12 whose key has a password of its own" two-passwords.p12 $store_password ssl.key.password=another
for type in JKS PKCS12; do
	keytool -genkeypair -alias another -dname CN=another -keyalg EC -validity 36500 \
		-keystore "all.$type" -storetype $type -storepass changeit -keypass changeit
	copy "all.$type" $type
	trust "all.$type" changeit
	[ $type = JKS ] || keytool -genseckey -alias secret -keyalg AES -keysize 128 -keystore "all.$type" -storepass changeit
	paragraph "One $type for both stores, with two keys" {ssl.keystore,ssl.truststore}.{location=DIR/all.$type,password=changeit}
done
rm ca.key {middle,broker,client,stranger}.{key,crt} chain.crt
