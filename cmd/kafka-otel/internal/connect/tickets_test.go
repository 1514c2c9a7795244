package connect

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/iana/patype"
	"github.com/jcmturner/gokrb5/v8/krberror"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// grant answers a login as Active Directory does, and MIT's KDC does not: with the version of the key.
func grant(message []byte, end time.Time) ([]byte, error) {
	var request messages.ASReq
	if err := request.Unmarshal(message); err != nil || request.PAData.Contains(patype.PA_REQ_ENC_PA_REP) {
		return nil, errors.Join(err, errors.New("the request must be a login without FAST"))
	}
	asked := request.ReqBody
	key, _, keyErr := crypto.GetKeyFromPassword(secret, asked.CName, asked.Realm, asked.EType[0], nil)
	granted, grantErr := (&messages.EncKDCRepPart{
		Key: key, Nonce: asked.Nonce, Flags: types.NewKrbFlags(), AuthTime: time.Now().UTC(), EndTime: end, SRealm: asked.Realm, SName: asked.SName,
	}).Marshal()
	sealed, sealErr := crypto.GetEncryptedData(granted, key, keyusage.AS_REP_ENCPART, 9)
	reply, err := (&messages.ASRep{KDCRepFields: messages.KDCRepFields{
		PVNO: 5, MsgType: msgtype.KRB_AS_REP, CRealm: asked.Realm, CName: asked.CName, EncPart: sealed,
		Ticket: messages.Ticket{TktVNO: 5, Realm: asked.Realm, SName: asked.SName, EncPart: sealed},
	}}).Marshal()
	return reply, errors.Join(keyErr, grantErr, sealErr, err)
}

func TestAKeytabWhoseVersionIsNotTheKDCs(t *testing.T) {
	kdc, end := testkit.Must(new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0"))(t), time.Now().UTC().Add(time.Hour).Truncate(time.Second)
	defer kdc.Close()
	var answers record
	go func() {
		for message := make([]byte, 4096); ; {
			n, from, err := kdc.ReadFrom(message)
			if err != nil {
				return
			}
			reply, err := grant(message[:n], end)
			answers.add(fmt.Sprint(err))
			_, _ = kdc.WriteTo(reply, from) // The login shows a failure.
		}
	}()
	login := mechanismOf(t, "sasl.kerberos.principal=app\nsasl.kerberos.keytab="+save(t, newKeytab(t, etypeID.AES256_CTS_HMAC_SHA1_96)),
		"KRB5_CONFIG="+save(t, strings.Replace(exampleRealm, "127.0.0.1:1", kdc.LocalAddr().String(), 1))).(*kerberosLogin)
	for _, requests := range [][]string{{"<nil>", "<nil>"}, {"<nil>"}} {
		require.NoError(t, login.renew())
		assert.Equal(t, requests, answers.take())
		assert.Equal(t, end, login.end)
	}
}

func TestTheKDCIsLeftAloneAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f kdcFailure
		// askedAt tries each second, and returns the seconds at which the KDC was asked.
		askedAt := func(answer error, seconds int) (asked []int) {
			for second := range seconds {
				assert.Equal(t, answer, f.try(func() error { asked = append(asked, second); return answer }))
				time.Sleep(time.Second)
			}
			return asked
		}
		assert.Equal(t, []int{0, 5, 25, 105, 425, 1025}, askedAt(errors.New("wrong password"), 1625))
		assert.Equal(t, []int{0, 5, 10}, askedAt(krberror.New(krberror.NetworkingError, "no answer"), 15))
		assert.Equal(t, []int{0, 1}, askedAt(nil, 2))
		assert.Equal(t, []int{0, 5}, askedAt(errors.New("wrong password"), 25))
	})
}
