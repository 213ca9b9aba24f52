package scenario

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/protocol/webauthncbor"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/people/account"
	"parley/test/servertest"
)

// passkey stands for a browser with its authenticator. test/e2e has Chromium's.
type passkey struct {
	id, handle, origin string
	key                ed25519.PrivateKey
	flags              protocol.AuthenticatorFlags
	counter            uint32
}

var base64URL = base64.RawURLEncoding.EncodeToString

func newPasskey() *passkey {
	_, key, _ := ed25519.GenerateKey(nil)
	flags := protocol.FlagUserPresent | protocol.FlagUserVerified
	return &passkey{id: rand.Text(), origin: consoleURL, key: key, flags: flags}
}

func (p *passkey) ref() string { return base64URL([]byte(p.id)) }

func (p *passkey) data(flags protocol.AuthenticatorFlags) []byte {
	p.counter++
	site := sha256.Sum256([]byte(strings.TrimPrefix(consoleURL, "https://")))
	return binary.BigEndian.AppendUint32(append(site[:], byte(flags)), p.counter)
}

func (p *passkey) client(kind, challenge string) []byte {
	return fmt.Appendf(nil, `{"type":%q,"challenge":%q,"origin":%q}`, kind, challenge, p.origin)
}

func (p *passkey) credential(client []byte, more string) string {
	const form = `{"id":%q,"rawId":%[1]q,"type":"public-key","response":{"clientDataJSON":%q,%s}}`
	return fmt.Sprintf(form, p.ref(), base64URL(client), more)
}

// making gives the form that adds the passkey to the visitor's account.
func (p *passkey) making(v visitor) []string {
	v.w.Helper()
	begun, err := v.Post("/account/passkeys/begin", "name", "Laptop")
	v.w.must(err)
	p.handle = begun.Get("options.user.id").Str
	// These are COSE's numbers for an Ed25519 key.
	public, err := webauthncbor.Marshal(map[int]any{1: 1, 3: -8, -1: 6, -2: []byte(p.key[ed25519.SeedSize:])})
	v.w.must(err)
	data := slices.Concat(p.data(p.flags|protocol.FlagAttestedCredentialData), make([]byte, 16),
		[]byte{0, byte(len(p.id))}, []byte(p.id), public)
	object, err := webauthncbor.Marshal(map[string]any{"fmt": "none", "attStmt": struct{}{}, "authData": data})
	v.w.must(err)
	client := p.client("webauthn.create", begun.Get("options.challenge").Str)
	credential := p.credential(client, fmt.Sprintf(`"attestationObject":%q`, base64URL(object)))
	return []string{"name", "Laptop", "state", begun.Get("state").Str, "credential", credential}
}

// signing gives the form that signs in with the passkey.
func (p *passkey) signing(v visitor) []string {
	v.w.Helper()
	begun, err := v.Post("/passkey/begin")
	v.w.must(err)
	client, data := p.client("webauthn.get", begun.Get("options.challenge").Str), p.data(p.flags)
	sum := sha256.Sum256(client)
	signature := ed25519.Sign(p.key, slices.Concat(data, sum[:]))
	credential := p.credential(client, fmt.Sprintf(`"authenticatorData":%q,"signature":%q,"userHandle":%q`,
		base64URL(data), base64URL(signature), p.handle))
	return []string{"state", begun.Get("state").Str, "credential", credential}
}

// stranger has not signed in.
func (w *world) stranger() visitor {
	jar, _ := cookiejar.New(nil)
	return visitor{Visitor: &servertest.Visitor{URL: consoleURL, Client: &http.Client{Jar: jar, Transport: w}}, w: w}
}

func TestADMIN2APasskeySignsInItsOwnAccountUntilItIsRemoved(t *testing.T) {
	scenario(t, func(w *world) {
		mia, ada := w.visitor("mia", account.Viewer), w.visitor("ada", account.Admin)
		w.wantText(mia.get("/account"), "You have no passkey")
		mia.refused("a name of up to 60", "/account/passkeys/begin", "name", strings.Repeat("é", 61))
		w.stranger().refused("not signed in", "/account/passkeys/begin", "name", "Laptop")
		key := newPasskey()
		made := key.making(mia)
		ada.refused("expired or was used", "/account/passkeys", made...)
		mia.do("/account/passkeys", made...)
		w.wantText(mia.reads("/account"), "Laptop", "never used")
		w.wantAbsent(mia.get("/account"), "You have no passkey")
		twin := *key
		ada.refused("added already", "/account/passkeys", twin.making(ada)...)

		mia.do("/sign-out")
		w.wantText(mia.get("/"), "Sign in with a passkey")
		signed := key.signing(mia)
		mia.do("/passkey", signed...)
		w.wantText(mia.reads("/account"), "sign in as mia", "last used")
		w.wantText(ada.reads("/audit"), "grant mia the passkey Laptop", "by the passkey Laptop")

		other := w.stranger()
		other.refused("expired or was used", "/passkey", signed...)
		late := key.signing(other)
		w.pass(6 * time.Minute)
		other.refused("expired or was used", "/passkey", late...)
		for _, wrong := range []struct {
			change func(*passkey)
			reason string
		}{
			{func(p *passkey) { p.origin = "https://preview.parley.example" }, "could not be verified"},
			{func(p *passkey) { p.flags = protocol.FlagUserPresent }, "could not be verified"},
			{func(p *passkey) { p.key = newPasskey().key }, "could not be verified"},
			{func(p *passkey) { p.handle = twin.handle }, "could not be verified"},
			{func(p *passkey) { p.counter = 0 }, "may have been copied"},
		} {
			changed := *key
			wrong.change(&changed)
			other.refused(wrong.reason, "/passkey", changed.signing(other)...)
		}

		ben := w.visitor("ben", account.Operator)
		ben.refused("needs the role admin", "/account/passkeys/remove", "name", "mia", "id", key.ref())
		ben.refused("removed already", "/account/passkeys/remove", "name", "ben", "id", key.ref())
		w.wantText(ada.reads("/people"), "Laptop")
		ada.do("/account/passkeys/remove", "name", "mia", "id", key.ref())
		other.refused("does not know that passkey", "/passkey", key.signing(other)...)

		// The next holder of a name has none of the last one's.
		mia.do("/account/passkeys", key.making(mia)...)
		ada.do("/people/remove", "name", "mia")
		w.visitor("mia", account.Owner)
		other.refused("does not know that passkey", "/passkey", key.signing(other)...)
		ada.refused("Only an owner", "/account/passkeys/remove", "name", "mia", "id", key.ref())
	})
}

func TestADMIN2ADMIN4NoPasskeyOrLinkOutlastsSingleSignOn(t *testing.T) {
	scenario(t, func(w *world) {
		mia, key := w.visitor("mia", account.Member), newPasskey()
		mia.do("/account/passkeys", key.making(mia)...)
		const subject = "oidc:https://id.example 7"
		w.linkIdentity("mia", subject)
		w.stranger().refused("uses single sign-on", "/passkey", key.signing(mia)...)
		mia.refused("uses single sign-on", "/account/passkeys/begin", "name", "Phone")
		mia.refused("uses single sign-on", "/account/device")
		mia.refused("only an admin can unlink it", "/account/unlink", "identity", subject)
	}, func(w *world) { w.oidc.Issuer = "https://id.example" })
}

func TestADMIN4ALinkForAnotherDeviceWorksOnceAndBriefly(t *testing.T) {
	scenario(t, func(w *world) {
		mia := w.visitor("mia", account.Viewer)
		link := func() string {
			outcome, err := mia.Post("/account/device")
			w.must(err)
			return regexp.MustCompile(`/sign-in/\w+`).FindString(outcome.Get("dialog").Str)
		}
		const spent = "has been used or has expired"
		first, second, phone := link(), link(), w.stranger()
		phone.refused(spent, first)
		w.same(phone.do(second, "back", "//elsewhere.example"), "/")
		w.wantText(phone.reads("/account"), "sign in as mia")
		w.stranger().refused(spent, second)
		late := link()
		w.pass(10*time.Minute + time.Second)
		w.stranger().refused(spent, late)

		token, err := w.node.Ops.People.CreateToken(w.Context(), ops.Local, resource.Grant{
			User: "mia", Scopes: []resource.Scope{resource.Read},
		})
		w.must(err)
		program, err := w.node.Ops.Access.Authenticate(w.Context(), token.Secret)
		w.must(err)
		_, err = w.node.Ops.People.LinkDevice(w.Context(), program, w.oidc)
		w.wantText(fmt.Sprint(err), "only by a person who is signed in")
	})
}

func TestADMIN5PeopleUnlinkTheirOwnIdentitiesAndAdminsAnyones(t *testing.T) {
	scenario(t, func(w *world) {
		mia, ada := w.visitor("mia", account.Viewer), w.visitor("ada", account.Admin)
		w.linkIdentity("mia", "slack:"+ana)
		w.linkIdentity("mia", "github:7")
		w.linkIdentity("ada", "slack:"+ben)
		w.wantText(mia.get("/account"), "Unlink slack:"+ana)
		w.wantText(mia.get("/logins"), "Unlink slack:"+ana)
		mia.refused("does not have", "/account/unlink", "identity", "slack:"+ben)
		mia.refused("needs the role admin", "/people", "name", "ada", "unlink", "slack:"+ben)
		mia.do("/account/unlink", "identity", "slack:"+ana)
		ada.do("/people", "name", "mia", "unlink", "github:7")
		w.wantAbsent(mia.get("/account"), "Unlink")
		w.wantText(ada.reads("/audit"), "mia (api:user:mia) revocation mia the link to slack:"+ana)
	})
}
