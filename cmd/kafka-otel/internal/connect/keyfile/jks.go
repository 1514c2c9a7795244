package keyfile

import (
	"bytes"
	"crypto/des"
	"crypto/md5"
	"crypto/sha1"
	"crypto/subtle"
	"errors"
	"slices"
)

// JCEKS is JKS with another cipher for the keys, and one more kind of entry.
var (
	jksMagic   = []byte{0xFE, 0xED, 0xFE, 0xED}
	jceksMagic = []byte{0xCE, 0xCE, 0xCE, 0xCE}
)

// The kinds of entry.
const (
	privateKeyEntry = iota + 1
	certificateEntry
	secretKeyEntry
)

// jksReader gives zeros once it has run past the end.
type jksReader struct {
	rest    []byte
	version uint64
	short   bool
}

func (r *jksReader) take(n uint64) (taken []byte) {
	if r.short = r.short || n > uint64(len(r.rest)); !r.short {
		taken, r.rest = r.rest[:n], r.rest[n:]
	}
	return taken
}

func (r *jksReader) number(size uint64) uint64 { return bigEndian(r.take(size)) }

func (r *jksReader) certificate() []byte {
	if r.version > 1 {
		r.take(r.number(2)) // its type
	}
	return r.take(r.number(4))
}

func openJKS(content []byte, passwords []string) (store Store, err error) {
	r := &jksReader{rest: content[len(jksMagic):]}
	r.version = r.number(4)
	for entries := r.number(4); entries > 0 && err == nil; entries-- {
		err = r.entry(&store)
	}
	body, sum := content[:len(content)-len(r.rest)], r.take(sha1.Size)
	switch {
	case err != nil:
		return Store{}, err
	case r.short:
		return Store{}, errDamaged
	case len(passwords) > 0 && !slices.ContainsFunc(encodings(passwords), func(p password) bool {
		return sha1.Sum(slices.Concat(p.utf16, []byte("Mighty Aphrodite"), body)) == [sha1.Size]byte(sum)
	}):
		return Store{}, ErrPassword
	}
	return store, nil
}

func (r *jksReader) entry(store *Store) error {
	kind := r.number(4)
	r.take(r.number(2) + 8) // its alias and date
	switch kind {
	case certificateEntry:
		store.Certificates = append(store.Certificates, r.certificate())
		return nil
	case privateKeyEntry:
		content, err := parse(r.take(r.number(4)))
		key := Key{content: content, encrypted: true}
		for n := r.number(4); n > 0 && !r.short; n-- {
			key.Chain = append(key.Chain, r.certificate())
		}
		// Java trusts a key's own certificate, and not the rest of its chain.
		store.Keys, store.Certificates = append(store.Keys, key), append(store.Certificates, key.Chain[:min(len(key.Chain), 1)]...)
		return err
	case secretKeyEntry:
		return errors.New("it has a secret key, which is a Java object: convert it with keytool -importkeystore -deststoretype PKCS12")
	}
	return errDamaged
}

// jksScheme takes a salt, the key under a stream of hashes, and a checksum.
func jksScheme(_ element, p password, data []byte) ([]byte, error) {
	if len(data) < 2*sha1.Size {
		return nil, errDamaged
	}
	sum, plain := [sha1.Size]byte(data), bytes.Clone(data[sha1.Size:len(data)-sha1.Size])
	for part := range slices.Chunk(plain, sha1.Size) {
		sum = sha1.Sum(slices.Concat(p.utf16, sum[:]))
		subtle.XORBytes(part, part, sum[:])
	}
	if sum = sha1.Sum(slices.Concat(p.utf16, plain)); !bytes.HasSuffix(data, sum[:]) {
		return nil, ErrPassword
	}
	return plain, nil
}

// jceksScheme is Java's PBEWithMD5AndTripleDES, which hashes each half of the salt.
func jceksScheme(parameters element, p password, data []byte) ([]byte, error) {
	salt := parameters.at(0).octets()
	rounds, err := iterations(parameters.at(1))
	if err != nil || len(salt) != 8 {
		return nil, errDamaged
	}
	derived := slices.Concat(hashRepeatedly(md5.New, salt[:4], p.utf8, rounds), hashRepeatedly(md5.New, salt[4:], p.utf8, rounds))
	return cbc(des.NewTripleDESCipher)(derived[:24], derived[24:], data)
}
