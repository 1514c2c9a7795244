package keyfile

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// The tests of package connect have each kind of store. These are about what no tool here writes.

var changeit = []string{"changeit"}

func stored(t testing.TB, name string) []byte {
	return testkit.Must(os.ReadFile("../testdata/stores/" + name))(t)
}

func TestAStoreThatIsCutShortIsRefused(t *testing.T) {
	for _, name := range []string{"all.JKS", "all.PKCS12", "key.jceks", "open.p12"} {
		content := stored(t, name)
		for length := range content {
			_, err := Open(content[:length], nil)
			require.Error(t, err, "%s at %d", name, length)
		}
	}
}

// asBER writes e with no lengths, and its long strings in two pieces.
func asBER(e element) []byte {
	const tagOctets = 0x04
	if e.tag == tagOctets && len(e.content) > 100 {
		piece := func(b []byte) []byte { return append([]byte{tagOctets, 0x82, byte(len(b) >> 8), byte(len(b))}, b...) }
		return slices.Concat([]byte{tagOctets | constructed, indefinite}, piece(e.content[:50]), piece(e.content[50:]), []byte{0, 0})
	}
	if e.tag&constructed == 0 {
		return e.whole
	}
	written := []byte{e.tag, indefinite}
	for _, child := range e.children {
		written = append(written, asBER(child)...)
	}
	return append(written, 0, 0)
}

func TestAStoreInBER(t *testing.T) {
	content := stored(t, "openssl.p12")
	assert.Equal(t, testkit.Must(Open(content, changeit))(t), testkit.Must(Open(asBER(testkit.Must(parse(content))(t)), changeit))(t))
}

// OpenSSL 3.4 and Java 26 can write this MAC.
func TestPBMAC1(t *testing.T) {
	key, own, _, err := pkcs12.DecodeChain(stored(t, "openssl.p12"), "changeit")
	require.NoError(t, err)
	content := testkit.Must(pkcs12.Modern2026.Encode(key, own, nil, "changeit"))(t)
	assert.Equal(t, [][]byte{own.Raw}, testkit.Must(Open(content, changeit))(t).Certificates)
	_, err = Open(content, []string{"another"})
	assert.ErrorIs(t, err, ErrPassword)
}

// FuzzOpen gives no password, so that a change gets past the check that the file is whole.
func FuzzOpen(f *testing.F) {
	for _, name := range []string{"key.jks", "key.jceks", "legacy.p12", "empty.p12", "sha512.p12", "clear.p12", "no-mac.p12"} {
		f.Add(stored(f, name))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		store, _ := Open(content, nil)
		for _, key := range store.Keys {
			if der, err := key.Decrypt(changeit); err != nil {
				assert.Empty(t, der)
			}
		}
	})
}
