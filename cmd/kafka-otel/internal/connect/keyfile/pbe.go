package keyfile

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/rc4"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"hash"
	"slices"

	"golang.org/x/crypto/scrypt"
)

const (
	oidPBES2  = "1.2.840.113549.1.5.13"
	oidPBKDF2 = "1.2.840.113549.1.5.12"
	oidScrypt = "1.3.6.1.4.1.11591.4.11"

	// maxIterations is Java's limit. A damaged count would keep the command busy for hours.
	maxIterations = 5_000_000
)

type newHash = func() hash.Hash

// digests has each hash by its own identifier, and by that of its HMAC.
var digests = map[string]newHash{
	"1.2.840.113549.2.5": md5.New, "1.2.840.113549.2.6": md5.New,
	"1.3.14.3.2.26": sha1.New, "1.2.840.113549.2.7": sha1.New,
	"2.16.840.1.101.3.4.2.4": sha256.New224, "1.2.840.113549.2.8": sha256.New224,
	"2.16.840.1.101.3.4.2.1": sha256.New, "1.2.840.113549.2.9": sha256.New,
	"2.16.840.1.101.3.4.2.2": sha512.New384, "1.2.840.113549.2.10": sha512.New384,
	"2.16.840.1.101.3.4.2.3": sha512.New, "1.2.840.113549.2.11": sha512.New,
	"2.16.840.1.101.3.4.2.5": sha512.New512_224, "1.2.840.113549.2.12": sha512.New512_224,
	"2.16.840.1.101.3.4.2.6": sha512.New512_256, "1.2.840.113549.2.13": sha512.New512_256,
}

// scheme decrypts data with a password. parameters has the salt and the like.
type scheme func(parameters element, p password, data []byte) ([]byte, error)

// schemes has OpenSSL's names as comments.
var schemes = map[string]scheme{
	oidPBES2:                  pbes2,
	"1.2.840.113549.1.5.3":    pbes1(md5.New, cbc(des.NewCipher)),         // PBE-MD5-DES
	"1.2.840.113549.1.5.6":    pbes1(md5.New, cbc(newRC2)),                // PBE-MD5-RC2-64
	"1.2.840.113549.1.5.10":   pbes1(sha1.New, cbc(des.NewCipher)),        // PBE-SHA1-DES
	"1.2.840.113549.1.5.11":   pbes1(sha1.New, cbc(newRC2)),               // PBE-SHA1-RC2-64
	"1.2.840.113549.1.12.1.1": pkcs12PBE(16, decryptRC4),                  // PBE-SHA1-RC4-128
	"1.2.840.113549.1.12.1.2": pkcs12PBE(5, decryptRC4),                   // PBE-SHA1-RC4-40
	"1.2.840.113549.1.12.1.3": pkcs12PBE(24, cbc(des.NewTripleDESCipher)), // PBE-SHA1-3DES
	"1.2.840.113549.1.12.1.4": pkcs12PBE(16, cbc(newTwoKeyDES)),           // PBE-SHA1-2DES
	"1.2.840.113549.1.12.1.5": pkcs12PBE(16, cbc(newRC2)),                 // PBE-SHA1-RC2-128
	"1.2.840.113549.1.12.1.6": pkcs12PBE(5, cbc(newRC2)),                  // PBE-SHA1-RC2-40
	"1.3.6.1.4.1.42.2.17.1.1": jksScheme,
	"1.3.6.1.4.1.42.2.19.1":   jceksScheme,
}

var pbes2Ciphers = map[string]struct {
	keySize int
	decrypt decrypter
}{
	"2.16.840.1.101.3.4.1.2":  {16, cbc(aes.NewCipher)},
	"2.16.840.1.101.3.4.1.22": {24, cbc(aes.NewCipher)},
	"2.16.840.1.101.3.4.1.42": {32, cbc(aes.NewCipher)},
	"1.2.840.113549.3.7":      {24, cbc(des.NewTripleDESCipher)},
	"1.3.14.3.2.7":            {8, cbc(des.NewCipher)},
}

func unsupported(oid string) error {
	if oid == "" {
		return errDamaged
	}
	return fmt.Errorf("it uses the algorithm %.60s, which kafka-otel does not support: write it again with AES", oid)
}

// decrypt knows the right password by its giving a sequence, which all that is encrypted here is.
func decrypt(algorithm element, data []byte, passwords []password) (element, error) {
	open := schemes[algorithm.at(0).oid()]
	if open == nil {
		return element{}, unsupported(algorithm.at(0).oid())
	}
	for _, p := range passwords {
		plain, err := open(algorithm.at(1), p, data)
		if err != nil && !errors.Is(err, ErrPassword) {
			return element{}, err
		}
		if content, err := parse(plain); err == nil {
			return content, nil
		}
	}
	return element{}, ErrPassword
}

// pbes1 is section 6.1 of RFC 8018.
func pbes1(digest newHash, open decrypter) scheme {
	return func(parameters element, p password, data []byte) ([]byte, error) {
		rounds, err := iterations(parameters.at(1))
		if err != nil {
			return nil, err
		}
		sum := hashRepeatedly(digest, slices.Concat(p.utf8, parameters.at(0).octets()), nil, rounds)
		return open(sum[:8], sum[8:16], data)
	}
}

// pkcs12PBE is appendix C of RFC 7292.
func pkcs12PBE(keySize int, open decrypter) scheme {
	return func(parameters element, p password, data []byte) ([]byte, error) {
		rounds, err := iterations(parameters.at(1))
		if err != nil {
			return nil, err
		}
		salt := parameters.at(0).octets()
		return open(derivePKCS12(sha1.New, forKey, p, salt, rounds, keySize), derivePKCS12(sha1.New, forIV, p, salt, rounds, 8), data)
	}
}

// pbes2 is section 6.2 of RFC 8018.
func pbes2(parameters element, p password, data []byte) ([]byte, error) {
	kind, iv := parameters.at(1, 0).oid(), parameters.at(1, 1).octets()
	chosen, known := pbes2Ciphers[kind]
	if !known {
		return nil, unsupported(kind)
	}
	key, err := derive(parameters.at(0), p, chosen.keySize)
	if err != nil {
		return nil, err
	}
	return chosen.decrypt(key, iv, data)
}

func derive(function element, p password, size int) ([]byte, error) {
	kind, parameters := function.at(0).oid(), function.at(1)
	salt := parameters.at(0).octets()
	rounds, err := iterations(parameters.at(1))
	if err != nil {
		return nil, err
	}
	switch kind {
	case oidPBKDF2:
		digest := sha1.New
		if last := parameters.at(max(len(parameters.children)-1, 0)); last.tag == tagSequence {
			if digest = digests[last.at(0).oid()]; digest == nil {
				return nil, unsupported(last.at(0).oid())
			}
		}
		return pbkdf2.Key(digest, string(p.utf8), salt, rounds, size)
	case oidScrypt:
		blocks, lanes := parameters.at(2).number(), parameters.at(3).number()
		if blocks == 0 || lanes == 0 || blocks > maxIterations/rounds/lanes {
			return nil, errDamaged
		}
		return scrypt.Key(p.utf8, salt, rounds, blocks, lanes, size)
	}
	return nil, unsupported(kind)
}

// iterations takes a count that is missing as 1.
func iterations(count element) (int, error) {
	if n := count.number(); n > maxIterations {
		return 0, fmt.Errorf("it asks for %d iterations, and the most is %d", n, maxIterations)
	}
	return max(count.number(), 1), nil
}

// hashRepeatedly hashes data, and then each sum, always with suffix after it.
func hashRepeatedly(digest newHash, data, suffix []byte, rounds int) []byte {
	h, data := digest(), bytes.Clone(data)
	for range rounds {
		h.Reset()
		h.Write(data)
		h.Write(suffix)
		data = h.Sum(data[:0])
	}
	return data
}

type decrypter func(key, iv, data []byte) ([]byte, error)

func cbc(newBlock func(key []byte) (cipher.Block, error)) decrypter {
	return func(key, iv, data []byte) ([]byte, error) {
		block, err := newBlock(key)
		if err != nil || len(iv) != block.BlockSize() || len(data) == 0 || len(data)%len(iv) != 0 {
			return nil, errDamaged
		}
		plain := make([]byte, len(data))
		cipher.NewCBCDecrypter(block, iv).CryptBlocks(plain, data)
		padding := plain[len(plain)-1]
		if plain, padded := bytes.CutSuffix(plain, bytes.Repeat([]byte{padding}, int(padding))); padded {
			return plain, nil
		}
		return nil, ErrPassword
	}
}

func decryptRC4(key, _, data []byte) ([]byte, error) {
	stream, err := rc4.NewCipher(key)
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(data))
	stream.XORKeyStream(plain, data)
	return plain, nil
}

func newTwoKeyDES(key []byte) (cipher.Block, error) {
	return des.NewTripleDESCipher(slices.Concat(key, key[:8]))
}
