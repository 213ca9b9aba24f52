package providertest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"parley/internal/gateway/model"
)

// credential is a token, which on AWS comes with a pair of keys.
type credential struct {
	token, keyID, secret string
	expires              time.Time
}

// SetLifetime says how long the credentials last that are issued from here on.
func (p *Provider) SetLifetime(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lifetime = d
}

// FailTokens has the token service answer with an error, or with 0 work again.
func (p *Provider) FailTokens(status int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tokenStatus = status
}

// Revoke ends all the credentials that have been issued.
func (p *Provider) Revoke() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.issued {
		p.issued[i].expires = time.Time{}
	}
}

// Issued counts the credentials that the token service has given.
func (p *Provider) Issued() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.issued)
}

// Secret is part of every credential that is issued, and of every error of the token service's.
const Secret = "CLOUDSECRET"

// issue makes a credential, unless the request for it has a fault or the service is to fail.
func (p *Provider) issue(w http.ResponseWriter, fault error) (c credential, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := p.tokenStatus
	if fault != nil {
		p.t.Errorf("the token service of %s refuses a request: %v", p.kind, fault)
		status = http.StatusBadRequest
	}
	w.Header().Set("Content-Type", "application/json")
	if status != 0 {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":"invalid_grant","code":"Refused","message":%[1]q,"error_description":%[1]q}`, Secret)
		return c, false
	}
	c = credential{
		token: Secret + rand.Text(), keyID: "ASIA" + Secret + rand.Text(), secret: Secret + rand.Text(),
		expires: time.Now().Add(p.lifetime),
	}
	p.issued = append(p.issued, c)
	return c, true
}

// find returns the credential that has a token, if that still counts.
func (p *Provider) find(token string) (credential, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.issued {
		if c.token == token && time.Now().Before(c.expires) {
			return c, nil
		}
	}
	return credential{}, fmt.Errorf("%q is unknown or has expired", token)
}

// keyHeaders has the header of each kind that takes a key otherwise than as a bearer token.
var keyHeaders = map[model.Kind]string{
	model.KindAnthropic: "X-Api-Key", model.KindFoundry: "X-Api-Key", Mantle: "X-Api-Key", model.KindAzure: "Api-Key",
}

func (p *Provider) authenticate(r request) error {
	authorization := r.Header.Get("Authorization")
	keys := r.Header.Get("X-Api-Key") + r.Header.Get("Api-Key")
	token, isBearer := strings.CutPrefix(authorization, "Bearer ")
	onAWS := p.kind == model.KindBedrock || p.kind == Mantle
	switch {
	case keys != "" && authorization != "":
		return errors.New("there is more than one credential")
	case keys == Key && r.Header.Get(keyHeaders[p.kind]) == Key, isBearer && token == Key:
		return nil
	case onAWS && strings.HasPrefix(authorization, "AWS4-"):
		return p.checkSignature(r)
	case onAWS, !isBearer:
		return fmt.Errorf("%q is not a key", keys+authorization)
	}
	_, err := p.find(token)
	return err
}

// hostSecret is what a container shows its host to get credentials.
const hostSecret = "providertest-dummy-host-secret"

// giveAWSKeys is the credentials endpoint of a container on ECS or EKS.
func (p *Provider) giveAWSKeys(w http.ResponseWriter, r *http.Request) {
	var fault error
	if r.Header.Get("Authorization") != hostSecret {
		fault = errors.New("the container's token is missing")
	}
	if c, ok := p.issue(w, fault); ok {
		const form = `{"AccessKeyId":%q,"SecretAccessKey":%q,"Token":%q,"Expiration":%q}`
		fmt.Fprintf(w, form, c.keyID, c.secret, c.token, c.expires.UTC().Format(time.RFC3339))
	}
}

var azureResources = map[model.Kind]string{
	model.KindFoundry: "https://ai.azure.com", model.KindAzure: "https://cognitiveservices.azure.com",
}

// giveAzureToken is the managed identity endpoint of App Service and Container Apps.
func (p *Provider) giveAzureToken(w http.ResponseWriter, r *http.Request) {
	var fault error
	resource := r.FormValue("resource")
	if r.Header.Get("X-Identity-Header") != hostSecret || resource != azureResources[p.kind] {
		fault = fmt.Errorf("there is no token for %q", resource)
	}
	if c, ok := p.issue(w, fault); ok {
		const form = `{"access_token":%q,"expires_on":"%d","resource":%q,"token_type":"Bearer"}`
		fmt.Fprintf(w, form, c.token, c.expires.Unix(), resource)
	}
}

const googleAccount = "parley@" + Project + ".iam.gserviceaccount.com"

var googleKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

func (p *Provider) serviceAccount() []byte {
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(googleKey())})
	const form = `{"type":"service_account","project_id":%q,"client_email":%q,"private_key":%q,"token_uri":%q}`
	return fmt.Appendf(nil, form, Project, googleAccount, key, p.URL+"/credentials/google")
}

// giveGoogleToken exchanges a service account's signed assertion for a token.
func (p *Provider) giveGoogleToken(w http.ResponseWriter, r *http.Request) {
	if c, ok := p.issue(w, p.checkAssertion(r)); ok {
		const form = `{"access_token":%q,"expires_in":%.0f,"token_type":"Bearer"}`
		fmt.Fprintf(w, form, c.token, time.Until(c.expires).Seconds())
	}
}

func (p *Provider) checkAssertion(r *http.Request) error {
	if r.FormValue("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" {
		return errors.New("unsupported_grant_type")
	}
	var claims struct {
		jwt.RegisteredClaims
		Scope string `json:"scope"`
	}
	publicKey := func(*jwt.Token) (any, error) { return &googleKey().PublicKey, nil }
	_, err := jwt.ParseWithClaims(r.FormValue("assertion"), &claims, publicKey,
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithExpirationRequired(), jwt.WithIssuer(googleAccount),
		jwt.WithAudience(p.URL+"/credentials/google"))
	if err == nil && claims.Scope != "https://www.googleapis.com/auth/cloud-platform" {
		return fmt.Errorf("invalid_scope %q", claims.Scope)
	}
	return err
}
