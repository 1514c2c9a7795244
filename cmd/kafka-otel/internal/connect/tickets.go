package connect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	krbcredentials "github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/krberror"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/kerberos"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
)

// The wait before the KDC is asked again after a failure.
const (
	shortestKDCWait = 5 * time.Second
	longestKDCWait  = 10 * time.Minute
)

// withoutFAST leaves out an offer that Active Directory does not answer as gokrb5 expects.
var withoutFAST = client.DisablePAFXFAST(true)

// ticketSource returns a cache with a ticket-granting ticket that is in date, and when to ask for the next.
type ticketSource func() (_ *krbcredentials.CCache, renewAt time.Time, _ error)

// fromKDC logs in with the keytab or the password that the setting secret gives.
// gokrb5's own Login would start a goroutine that renews the ticket for ever, even after the keytab has been replaced.
func fromKDC(secret string, newClient func() *client.Client) ticketSource {
	return func() (_ *krbcredentials.CCache, renewAt time.Time, _ error) {
		c := newClient()
		name, realm := c.Credentials.CName(), c.Credentials.Realm()
		request, err := messages.NewASReqForTGT(realm, c.Config, name)
		if err != nil {
			return nil, renewAt, err
		}
		reply, err := c.ASExchange(realm, request, 0)
		if err != nil {
			return nil, renewAt, fmt.Errorf("get a Kerberos ticket for %s@%s: %s: %w", name.PrincipalNameString(), realm, kdcAdvice(err, "the principal and "+secret), err)
		}
		granted := reply.DecryptedEncPart
		ticket := &krbcredentials.Credential{Key: granted.Key, AuthTime: granted.AuthTime, StartTime: granted.StartTime, EndTime: granted.EndTime}
		ticket.Server.Realm, ticket.Server.PrincipalName = realm, granted.SName
		ticket.Ticket, err = reply.Ticket.Marshal()
		cache := &krbcredentials.CCache{Credentials: []*krbcredentials.Credential{ticket}}
		cache.DefaultPrincipal.Realm, cache.DefaultPrincipal.PrincipalName = realm, name
		return cache, time.Now().Add(time.Until(granted.EndTime) * 4 / 5), err // Java renews at the same point.
	}
}

// missingVersion is gokrb5's error for a keytab that lacks the version of the key that the KDC names.
var missingVersion = regexp.MustCompile(`matching key not found in keytab.* kvno: ([1-9]\d*)`)

// withAnyVersion tries the keytab's newest key for a version that it lacks. Active Directory names
// the version in its answer, and in a keytab that ktutil has made from a password it is a guess.
func withAnyVersion(table *keytab.Keytab, source ticketSource) ticketSource {
	return func() (*krbcredentials.CCache, time.Time, error) {
		cache, renewAt, err := source()
		match := missingVersion.FindStringSubmatch(fmt.Sprint(err))
		if match == nil {
			return cache, renewAt, err
		}
		version, _ := strconv.ParseUint(match[1], 10, 32) // It is all digits.
		for i := range table.Entries {
			table.Entries[i].KVNO = uint32(version)
		}
		return source()
	}
}

// fromCache gives what the file had. When another program renews the file, [renewing] makes the whole login anew.
func fromCache(file setting, cache *krbcredentials.CCache) ticketSource {
	return func() (*krbcredentials.CCache, time.Time, error) {
		end := grantingTicket(cache).EndTime
		if !time.Now().Before(end) {
			return nil, end, fmt.Errorf("%s: its ticket expired at %s: run kinit, or give a keytab", file, end.UTC().Format(time.RFC3339))
		}
		return cache, end, nil
	}
}

// grantingTicket returns the ticket that gets the others, or nil.
func grantingTicket(cache *krbcredentials.CCache) *krbcredentials.Credential {
	if ticket, found := cache.GetEntry(types.NewPrincipalName(nametype.KRB_NT_SRV_INST, "krbtgt/"+cache.GetClientRealm())); found {
		return ticket
	}
	return nil
}

// kerberosLogin keeps its tickets between connections, and asks for new ones only when a connection needs them.
type kerberosLogin struct {
	service        string
	config         *config.Config
	source         ticketSource
	canonicalNames bool // a broker may be known to the KDC by another name, which DNS has

	mu           sync.Mutex     // gokrb5 changes its settings while it uses them.
	client       *client.Client // nil before the first ticket
	renewAt, end time.Time
	failure      kdcFailure
	brokers      map[string]*kerberosBroker // by host
}

type kerberosBroker struct {
	name    string // the host in its principal
	failure kdcFailure
}

func (k *kerberosLogin) Name() string { return mechanismKerberos }

func (k *kerberosLogin) Authenticate(ctx context.Context, address string) (session sasl.Session, greeting []byte, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !time.Now().Before(k.renewAt) {
		// The last ticket serves until its end, so a short outage of the KDC goes unnoticed.
		if err := k.failure.try(k.renew); err != nil && !time.Now().Before(k.end) {
			return nil, nil, lookup.NoRefusal(err)
		}
	}
	host, port, _ := net.SplitHostPort(strings.ToLower(address)) // It could be dialled.
	if k.brokers[host] == nil {
		k.brokers[host] = &kerberosBroker{name: host}
	}
	broker, mechanism := k.brokers[host], kerberos.Auth{Client: k.client, Service: k.service}.AsMechanism()
	err = broker.failure.try(func() (err error) {
		session, greeting, err = mechanism.Authenticate(ctx, net.JoinHostPort(broker.name, port))
		if k.canonicalNames && err != nil && strings.Contains(err.Error(), "KDC_ERR_S_PRINCIPAL_UNKNOWN") { // gokrb5 keeps only the text.
			if name := canonicalHost(ctx, host); name != "" && name != broker.name {
				broker.name = name
				session, greeting, err = mechanism.Authenticate(ctx, net.JoinHostPort(name, port))
			}
		}
		if err != nil {
			err = fmt.Errorf("get a Kerberos ticket to %s/%s: %s: %w", k.service, broker.name, kdcAdvice(err, "sasl.kerberos.service.name and the broker's name"), err)
			broker.name = host
		}
		return err
	})
	if err != nil {
		return nil, nil, lookup.NoRefusal(err)
	}
	return session, greeting, nil
}

func (k *kerberosLogin) renew() error {
	cache, renewAt, err := k.source()
	if err != nil {
		return err
	}
	renewed, err := client.NewFromCCache(cache, k.config, withoutFAST)
	if err != nil {
		return err
	}
	if k.client != nil {
		k.client.Destroy() // It has a goroutine for each other realm that it has been to.
	}
	k.client, k.renewAt, k.end = renewed, renewAt, grantingTicket(cache).EndTime
	return nil
}

// canonicalHost returns the name behind an alias, a short name or an IP address. It is empty if there is none.
func canonicalHost(ctx context.Context, host string) string {
	addresses, _ := net.DefaultResolver.LookupIP(ctx, "ip", host)
	if len(addresses) == 0 {
		return ""
	}
	return strings.ToLower(canonicalName(ctx, &net.TCPAddr{IP: addresses[0]}))
}

// kdcFailure spaces out requests that fail. Every connection would make one, and a few wrong passwords lock an account.
type kdcFailure struct {
	err   error
	wait  time.Duration
	until time.Time
}

// try calls ask, or repeats its last error if that is recent.
func (f *kdcFailure) try(ask func() error) error {
	if time.Now().Before(f.until) {
		return f.err
	}
	switch f.err = ask(); {
	case f.err == nil:
		f.wait = 0
	case isUnreachable(f.err):
		f.wait = shortestKDCWait
	default:
		f.wait = min(max(4*f.wait, shortestKDCWait), longestKDCWait)
	}
	f.until = time.Now().Add(f.wait)
	return f.err
}

func isUnreachable(err error) bool {
	failure, _ := errors.AsType[krberror.Krberror](err)
	return failure.RootCause == krberror.NetworkingError
}

// kdcAdvice says where to look. suspects is the settings that a refusal is about.
func kdcAdvice(err error, suspects string) string {
	switch {
	case isUnreachable(err):
		return "no KDC answers, so check the realm's kdc in krb5.conf"
	case strings.Contains(strings.ToLower(err.Error()), "skew"):
		return "check this machine's clock"
	}
	return "check " + suspects
}
