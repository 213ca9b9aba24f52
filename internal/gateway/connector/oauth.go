package connector

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// ReturnPath is the page to which a sign-in leads back. It shows Code, which the person pastes into their own form.
// So a sign-in link that is passed to someone else does not connect that person's account.
const ReturnPath = "/connected"

// Code makes one word of the query with which a sign-in came back.
func Code(query url.Values) string {
	kept := url.Values{"code": query["code"], "state": query["state"], "iss": query["iss"]}
	return base64.RawURLEncoding.EncodeToString([]byte(kept.Encode()))
}

// grant is a person's sign-in. Its JSON is stored, sealed.
type grant struct {
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style,omitempty"`
	Token        *oauth2.Token    `json:"token"`
}

func newGrant(c *oauth2.Config, t *oauth2.Token) grant {
	return grant{
		ClientID:     c.ClientID,
		ClientSecret: c.ClientSecret,
		TokenURL:     c.Endpoint.TokenURL,
		AuthStyle:    c.Endpoint.AuthStyle,
		Token:        expiring(t),
	}
}

func (d *Dialer) oauthClient() *http.Client {
	return &http.Client{Transport: d.Transport, Timeout: 30 * time.Second}
}

// SignIn runs OAuth for a server. ask is given the page to open, and a function that takes the code.
func (d *Dialer) SignIn(
	ctx context.Context, s Server, consoleURL string, ask func(link string, paste func(code string)),
) ([]byte, error) {
	var login []byte
	cfg := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL:           consoleURL + ReturnPath,
		Client:                d.oauthClient(),
		RequestRefreshToken:   true,
		AcceptUnadvertisedIss: true,
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			return awaitCode(ctx, args.URL, ask)
		},
		NewTokenSource: func(_ context.Context, c *oauth2.Config, t *oauth2.Token) (_ oauth2.TokenSource, err error) {
			login, err = json.Marshal(newGrant(c, t))
			return oauth2.StaticTokenSource(t), err
		},
	}
	s.setClient(cfg)
	handler, err := auth.NewAuthorizationCodeHandler(cfg)
	if err != nil {
		return nil, err
	}
	// The server's refusal of a request with no token says where to sign in.
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, strings.NewReader(ping))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	resp, err := cfg.Client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if err := handler.Authorize(ctx, req, resp); err != nil {
		return nil, err
	}
	if login == nil {
		return nil, fmt.Errorf("the server answered %s, and offers no sign-in", resp.Status)
	}
	return login, nil
}

// setClient names the OAuth client that the owner configured. With none, Parley registers itself.
func (s Server) setClient(cfg *auth.AuthorizationCodeHandlerConfig) {
	if s.ClientID == "" && s.ClientSecret == "" {
		cfg.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{
				ClientName:   "Parley",
				RedirectURIs: []string{cfg.RedirectURL},
				GrantTypes:   []string{"authorization_code", "refresh_token"},
			},
		}
		return
	}
	cfg.PreregisteredClient = &oauthex.ClientCredentials{ClientID: s.ClientID}
	if s.ClientSecret != "" {
		cfg.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: s.ClientSecret}
	}
}

func awaitCode(ctx context.Context, link string, ask func(string, func(string))) (*auth.AuthorizationResult, error) {
	pasted := make(chan string, 1)
	ask(link, func(code string) {
		select {
		case pasted <- code:
		default:
		}
	})
	select {
	case code := <-pasted:
		text, _ := base64.RawURLEncoding.DecodeString(code)
		query, err := url.ParseQuery(string(text))
		return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Token gives a sign-in's access token. If that had to be refreshed, it also gives the sign-in as it then is.
func (d *Dialer) Token(ctx context.Context, login []byte) (token string, refreshed []byte, err error) {
	var g grant
	if err := json.Unmarshal(login, &g); err != nil {
		return "", nil, err
	}
	if g.Token.Valid() {
		return g.Token.AccessToken, nil, nil
	}
	cfg := oauth2.Config{
		ClientID:     g.ClientID,
		ClientSecret: g.ClientSecret,
		Endpoint:     oauth2.Endpoint{TokenURL: g.TokenURL, AuthStyle: g.AuthStyle},
	}
	// A refresh that is given up half way could spend the refresh token for nothing.
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, d.oauthClient())
	fresh, err := cfg.TokenSource(ctx, g.Token).Token()
	if err != nil {
		if isRefusal(err) || g.Token.RefreshToken == "" {
			return "", nil, ErrRefused
		}
		return "", nil, err
	}
	g.Token = expiring(fresh)
	refreshed, err = json.Marshal(g)
	return fresh.AccessToken, refreshed, err
}

// isRefusal reports whether the server turned a refresh down, as opposed to failing.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return false
	}
	status := answer.Response.StatusCode
	return status == http.StatusBadRequest || status == http.StatusUnauthorized
}

// expiring has a token renewed each hour if its server gives no lifetime.
func expiring(t *oauth2.Token) *oauth2.Token {
	if t.Expiry.IsZero() && t.RefreshToken != "" {
		t.Expiry = time.Now().Add(time.Hour)
	}
	return t
}
