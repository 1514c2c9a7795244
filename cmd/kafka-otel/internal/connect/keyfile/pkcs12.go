package keyfile

import (
	"bytes"
	"crypto/hmac"
	"errors"
	"slices"
)

// The identifiers of RFC 7292.
const (
	oidData          = "1.2.840.113549.1.7.1"
	oidEncryptedData = "1.2.840.113549.1.7.6"
	oidKeyBag        = "1.2.840.113549.1.12.10.1.1"
	oidShroudedKey   = "1.2.840.113549.1.12.10.1.2"
	oidCertBag       = "1.2.840.113549.1.12.10.1.3"
	oidLocalKeyID    = "1.2.840.113549.1.9.21"
	oidPBMAC1        = "1.2.840.113549.1.5.14"
)

func openPKCS12(content []byte, passwords []string) (Store, error) {
	if len(content) < 2 || content[0] != tagSequence || content[1] < indefinite {
		return Store{}, ErrFormat
	}
	file, ok := first(content, 0) // Java ignores what follows, such as a newline.
	if !ok {
		return Store{}, errDamaged
	}
	if file.at(0).number() != 3 || file.at(1, 0).oid() != oidData {
		return Store{}, ErrFormat
	}
	body := file.at(1, 1, 0).octets()
	if mac := file.at(2); mac.tag != 0 && len(passwords) > 0 {
		if err := checkMAC(mac, body, encodings(passwords)); err != nil {
			return Store{}, err
		}
	}
	parts, err := parse(body)
	if err != nil {
		return Store{}, err
	}
	var bags []element
	var skipped error
	for _, part := range parts.children {
		list, err := openPart(part, encodings(passwords))
		if errors.Is(err, ErrPassword) && len(passwords) == 0 {
			skipped = err
		} else if err != nil {
			return Store{}, err
		}
		bags = append(bags, list.children...)
	}
	store := unpack(bags)
	if len(store.Certificates) == 0 {
		return store, skipped
	}
	return store, nil
}

// openPart returns a list of bags.
func openPart(part element, passwords []password) (element, error) {
	switch kind, content := part.at(0).oid(), part.at(1, 0); kind {
	case oidData:
		return parse(content.octets())
	case oidEncryptedData:
		return decrypt(content.at(1, 1), content.at(1, 2).octets(), passwords)
	default:
		return element{}, unsupported(kind)
	}
}

// unpack leaves out the bags that TLS has no use for, such as those of secret keys.
func unpack(bags []element) (store Store) {
	byKeyID := map[string][][]byte{}
	for _, bag := range bags {
		if bag.at(0).oid() == oidCertBag {
			certificate := bag.at(1, 0, 1, 0).octets()
			store.Certificates = append(store.Certificates, certificate)
			if id := keyID(bag); id != "" {
				byKeyID[id] = append(byKeyID[id], certificate)
			}
		}
	}
	for _, bag := range bags {
		if kind := bag.at(0).oid(); kind == oidKeyBag || kind == oidShroudedKey {
			store.Keys = append(store.Keys, Key{Chain: byKeyID[keyID(bag)], content: bag.at(1, 0), encrypted: kind == oidShroudedKey})
		}
	}
	return store
}

// keyID is the same for a key and its certificate.
func keyID(bag element) string {
	for _, attribute := range bag.at(2).children {
		if attribute.at(0).oid() == oidLocalKeyID {
			return string(attribute.at(1, 0).octets())
		}
	}
	return ""
}

func checkMAC(mac element, body []byte, passwords []password) error {
	for _, p := range passwords {
		key, digest, err := macKey(mac, p)
		if err != nil {
			return err
		}
		sum := hmac.New(digest, key)
		sum.Write(body)
		if hmac.Equal(sum.Sum(nil), mac.at(0, 1).octets()) {
			return nil
		}
	}
	return ErrPassword
}

func macKey(mac element, p password) (key []byte, digest newHash, err error) {
	algorithm := mac.at(0, 0)
	if algorithm.at(0).oid() == oidPBMAC1 { // RFC 9579
		derivation, kind := algorithm.at(1, 0), algorithm.at(1, 1, 0).oid()
		if digest = digests[kind]; digest == nil {
			return nil, nil, unsupported(kind)
		}
		key, err = derive(derivation, p, min(derivation.at(1, 2).number(), 1024))
		return key, digest, err
	}
	if digest = digests[algorithm.at(0).oid()]; digest == nil {
		return nil, nil, unsupported(algorithm.at(0).oid())
	}
	rounds, err := iterations(mac.at(2))
	if err != nil {
		return nil, nil, err
	}
	return derivePKCS12(digest, forMAC, p, mac.at(1).octets(), rounds, digest().Size()), digest, nil
}

// What derivePKCS12 makes bytes for.
const (
	forKey byte = iota + 1
	forIV
	forMAC
)

// derivePKCS12 is appendix B.2 of RFC 7292.
func derivePKCS12(digest newHash, purpose byte, p password, salt []byte, rounds, size int) (derived []byte) {
	block := digest().BlockSize()
	fill := func(pattern []byte) []byte { // to a whole number of blocks
		length := (len(pattern) + block - 1) / block * block
		return bytes.Repeat(pattern, length/max(len(pattern), 1)+1)[:length]
	}
	input := slices.Concat(fill(salt), fill(p.bmp))
	for len(derived) < size {
		sum := hashRepeatedly(digest, slices.Concat(fill([]byte{purpose}), input), nil, rounds)
		derived = append(derived, sum...)
		addend := fill(sum)
		for number := range slices.Chunk(input, block) {
			for i, carry := block-1, 1; i >= 0; i-- {
				carry += int(number[i]) + int(addend[i])
				number[i], carry = byte(carry), carry>>8
			}
		}
	}
	return derived[:size]
}
