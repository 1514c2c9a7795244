// Package keyfile reads the stores and encrypted keys that keytool and OpenSSL write.
//
// Go's libraries for these formats each read a part of what Java does: one key to a
// store, one password for both, a MAC that must be there, or a password in ASCII.
package keyfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf16"
)

var (
	// ErrPassword says that none of the passwords fits.
	ErrPassword = errors.New("wrong password")

	// ErrFormat says that a file is no store at all.
	ErrFormat = errors.New("unknown format")

	errDamaged = errors.New("it is cut short or damaged")
)

// Store is the content of a key store or a trust store. Certificates are in DER.
type Store struct {
	Certificates [][]byte // those that may be trusted, and those that may be in a key's chain
	Keys         []Key
}

// Key is a private key that is not yet decrypted, since it may have a password of its own.
type Key struct {
	// Chain begins with the key's own certificate. It has what the store ties to the key, which may be nothing.
	Chain [][]byte

	content   element
	encrypted bool
}

// Open reads a store in JKS, JCEKS or PKCS12 with the first password that fits.
// Without any it does as Java does: it reads what is not encrypted, and skips the check that the file is whole.
func Open(content []byte, passwords []string) (Store, error) {
	if bytes.HasPrefix(content, jksMagic) || bytes.HasPrefix(content, jceksMagic) {
		return openJKS(content, passwords)
	}
	return openPKCS12(content, passwords)
}

// Decrypt returns the key in PKCS8.
func (k Key) Decrypt(passwords []string) ([]byte, error) {
	if !k.encrypted {
		return k.content.whole, nil
	}
	key, err := decrypt(k.content.at(0), k.content.at(1).octets(), encodings(passwords))
	return key.whole, err
}

// DecryptPKCS8 takes the content of a PEM block ENCRYPTED PRIVATE KEY, and returns that of a PRIVATE KEY.
func DecryptPKCS8(der []byte, passwords []string) ([]byte, error) {
	content, err := parse(der)
	if err != nil {
		return nil, err
	}
	return Key{content: content, encrypted: true}.Decrypt(passwords)
}

// password has the encodings that the schemes want.
type password struct {
	utf8  []byte
	utf16 []byte
	bmp   []byte // PKCS12's: UTF-16 with a zero at the end
}

// encodings takes no password as the empty one, which some programs write in PKCS12 without its zero.
func encodings(passwords []string) (all []password) {
	if len(passwords) == 0 {
		return []password{{bmp: []byte{0, 0}}, {}}
	}
	for _, text := range passwords {
		var wide []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			wide = binary.BigEndian.AppendUint16(wide, unit)
		}
		all = append(all, password{utf8: []byte(text), utf16: wide, bmp: append(bytes.Clone(wide), 0, 0)})
	}
	return all
}
