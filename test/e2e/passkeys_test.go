package e2e

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"parley/internal/runtime/claude"
)

// The server is at 127.0.0.1, as a new one is, and browsers allow no passkey there.
func TestADMIN2ADMIN3APasskeyIsAddedUsedAndRemovedInChromium(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{top: "users: {ana: {role: owner}}"})
	b := newBrowser(t)
	_, err := chromedp.Call(b.ctx, webauthn.Enable, webauthn.EnableParams{})
	r.must(err)
	_, err = chromedp.Call(b.ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{
		Options: &webauthn.VirtualAuthenticatorOptions{
			Protocol: "ctap2", Transport: "internal", HasResidentKey: true, HasUserVerification: true,
			IsUserVerified: true, AutomaticPresenceSimulation: true,
		},
	})
	r.must(err)
	agreeTo := func(selector string) {
		b.eval("window.confirm = () => true")
		b.click(selector)
	}

	b.signIn(r, "ana")
	b.click(".me a")
	b.sees("They work at " + strings.Replace(r.server.URL, "127.0.0.1", "localhost", 1))
	b.look("account-elsewhere")
	b.click("[data-elsewhere] button")
	b.sees("This link signs in")
	b.click("button")
	b.tabTo("[data-passkey] input")
	b.keys("Laptop\r")
	b.sees("never used")
	b.tabTo("[data-passkey] input")
	b.keys("Again\r")
	b.sees("has a passkey for your account already")
	b.look("account")

	b.click(".me button")
	b.sees("You are not signed in")
	b.look("signed-out")
	b.click("[data-passkey] button")
	b.click(".me a")
	b.sees("last used")

	agreeTo("[aria-label='Remove the passkey Laptop']")
	b.has(".me [data-confirm]")
	agreeTo(".me button")
	b.sees("You are not signed in")
	b.click("[data-passkey] button")
	b.sees("does not know that passkey")
}
