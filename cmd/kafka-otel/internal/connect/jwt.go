package connect

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"time"
)

// claims is the header or the payload of a JSON Web Token.
type claims map[string]json.RawMessage

func claimOf[T string | []string](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // Text cannot fail.
	return encoded
}

func timeClaim(t time.Time) json.RawMessage { return strconv.AppendInt(nil, t.Unix(), 10) }

// unsignedJWT returns the part of a token that a signature covers.
func unsignedJWT(header, payload claims) (string, error) {
	head, err := json.Marshal(header)
	if err != nil {
		return "", err
	}
	body, err := json.Marshal(payload)
	return base64.RawURLEncoding.EncodeToString(head) + "." + base64.RawURLEncoding.EncodeToString(body), err
}
