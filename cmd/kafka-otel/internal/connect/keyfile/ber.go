package keyfile

import (
	"bytes"
	"crypto/x509"
	"math"
)

const (
	tagInteger  = 0x02
	tagSequence = 0x30
	constructed = 0x20 // a bit of the tag

	indefinite = 0x80 // in place of a length: two zeros end the element
	maxDepth   = 32
)

// element is a value in ASN.1. Windows and Bouncy Castle write stores in BER, and encoding/asn1 reads only DER.
// The zero value is one that is missing.
type element struct {
	tag      byte
	whole    []byte
	content  []byte    // if it is not constructed
	children []element // if it is
}

// parse wants data to be one sequence, and no more.
func parse(data []byte) (element, error) {
	e, ok := first(data, 0)
	if !ok || e.tag != tagSequence || len(e.whole) != len(data) {
		return element{}, errDamaged
	}
	return e, nil
}

// first returns the element that data begins with.
func first(data []byte, depth int) (e element, ok bool) {
	start, end, ok := bounds(data)
	if !ok || depth > maxDepth {
		return e, false
	}
	e.tag, e.whole = data[0], data[:end]
	if e.tag&constructed == 0 {
		e.content = data[start:end]
		return e, data[1] != indefinite
	}
	for start < end {
		if data[1] == indefinite && bytes.HasPrefix(data[start:], []byte{0, 0}) {
			e.whole = data[:start+2]
			return e, true
		}
		child, ok := first(data[start:end], depth+1)
		if !ok {
			return e, false
		}
		e.children, start = append(e.children, child), start+len(child.whole)
	}
	return e, data[1] != indefinite
}

// bounds returns where the content of the first element lies, or may lie if its length is indefinite.
func bounds(data []byte) (start, end int, ok bool) {
	if len(data) < 2 {
		return 0, 0, false
	}
	start, length := 2, uint64(data[1])
	if length == indefinite {
		return start, len(data), true
	}
	if length > indefinite {
		if start += int(length - indefinite); start > min(len(data), 6) {
			return 0, 0, false
		}
		length = bigEndian(data[2:start])
	}
	return start, start + int(length), length <= uint64(len(data)-start)
}

func bigEndian(digits []byte) (n uint64) {
	for _, digit := range digits {
		n = n<<8 | uint64(digit)
	}
	return n
}

// at follows a path of children.
func (e element) at(path ...int) element {
	for _, i := range path {
		if i >= len(e.children) {
			return element{}
		}
		e = e.children[i]
	}
	return e
}

// octets returns a string of bytes, which BER may have cut into pieces.
func (e element) octets() []byte {
	all := bytes.Clone(e.content)
	for _, piece := range e.children {
		all = append(all, piece.octets()...)
	}
	return all
}

// number is 0 for what is missing, and for what is no integer of 31 bits.
func (e element) number() int {
	if n := bigEndian(e.content); e.tag == tagInteger && len(e.content) <= 4 && n <= math.MaxInt32 {
		return int(n)
	}
	return 0
}

// oid returns an object identifier with dots, or nothing.
func (e element) oid() string {
	var id x509.OID
	if id.UnmarshalBinary(e.content) != nil {
		return ""
	}
	return id.String()
}
