package connectortest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
)

// grant is what a code or a refresh token stands for. Each works once.
type grant struct{ account, challenge string }

func (b *Bank) issue(g grant) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.grants == nil {
		b.grants = map[string]grant{}
	}
	code := rand.Text()
	b.grants[code] = g
	return code
}

func (b *Bank) spend(code string) (grant, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	g, ok := b.grants[code]
	delete(b.grants, code)
	return g, ok
}

// Consent is a person's visit to a sign-in link. It returns the address that they are sent back to.
func (b *Bank) Consent(link, account string) *url.URL {
	asked, _ := url.Parse(link)
	query := asked.Query()
	back, _ := url.Parse(query.Get("redirect_uri"))
	code := b.issue(grant{account: account, challenge: query.Get("code_challenge")})
	back.RawQuery = url.Values{"code": {code}, "state": query["state"]}.Encode()
	return back
}

func (b *Bank) oauth(mux *http.ServeMux) {
	document := func(pattern string, status int, text string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprint(w, strings.ReplaceAll(text, "HOST", "http://"+r.Host))
		})
	}
	document("GET /.well-known/oauth-protected-resource", http.StatusOK, `{
		"resource":"HOST/mcp","authorization_servers":["HOST"]}`)
	document("GET /.well-known/oauth-authorization-server", http.StatusOK, `{
		"issuer":"HOST","authorization_endpoint":"HOST/authorize","token_endpoint":"HOST/token",
		"registration_endpoint":"HOST/register",
		"response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`)
	document("POST /register", http.StatusCreated, `{"client_id":"client","token_endpoint_auth_method":"none"}`)
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		g, ok := b.spend(r.FormValue("code") + r.FormValue("refresh_token"))
		if !ok || g.challenge != "" && g.challenge != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error":"invalid_grant"}`)
			return
		}
		if r.FormValue("grant_type") == "refresh_token" {
			b.Refreshes.Add(1)
		}
		const tokens = `{"access_token":%q,"token_type":"Bearer","expires_in":3600,"refresh_token":%q}`
		fmt.Fprintf(w, tokens, Token+g.account, b.issue(grant{account: g.account}))
	})
}
