package teams

import (
	"context"
	"crypto/rsa"
	"encoding/base64"
	"errors"
	"math/big"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"

	"parley/internal/surface"
)

type claims struct {
	jwt.RegisteredClaims
	ServiceURL string `json:"serviceurl"`
}

// verify checks a request's token. The token does not cover the body, so the origin that the body names is checked too.
func (a *App) verify(ctx context.Context, authorization string, p gjson.Result) error {
	service := p.Get("serviceUrl").Str
	if !surface.SameOrigin(service, a.ServiceURL) || strings.ContainsAny(service, " ?#") {
		return errors.New("its serviceUrl is not on the host of service_url")
	}
	if p.Get("channelId").Str != "msteams" || !strings.EqualFold(p.Get("channelData.tenant.id").Str, a.Tenant) {
		return errors.New("it is not from Teams in this tenant")
	}
	parser := jwt.NewParser(
		jwt.WithValidMethods([]string{"RS256"}),
		jwt.WithIssuer(a.Issuer),
		jwt.WithAudience(a.AppID),
		jwt.WithExpirationRequired(),
		jwt.WithLeeway(5*time.Minute),
	)
	keyOf := func(t *jwt.Token) (any, error) {
		id, _ := t.Header["kid"].(string)
		return a.key(ctx, id)
	}
	var c claims
	if _, err := parser.ParseWithClaims(strings.TrimPrefix(authorization, "Bearer "), &c, keyOf); err != nil {
		return err
	}
	if !strings.EqualFold(strings.TrimSuffix(c.ServiceURL, "/"), strings.TrimSuffix(service, "/")) {
		return errors.New("its token is for another serviceUrl")
	}
	return nil
}

// key looks in a key set that is up to a day old, and then in a set that is up to five minutes old.
// Strangers who send unknown key ids therefore cause few fetches.
func (a *App) key(ctx context.Context, id string) (*rsa.PublicKey, error) {
	for _, age := range []time.Duration{24 * time.Hour, 5 * time.Minute} {
		set, err := a.keySet(ctx, age)
		if last := a.lastKeys.Load(); err != nil && last != nil {
			set = *last
		}
		for _, k := range set.Array() {
			if k.Get("kid").Str == id && k.Get(`endorsements.#(=="msteams")`).Exists() {
				return &rsa.PublicKey{N: number(k.Get("n").Str), E: int(number(k.Get("e").Str).Int64())}, nil
			}
		}
		if err != nil {
			return nil, surface.Classify(err)
		}
	}
	return nil, errors.New("no key that is endorsed for Teams has its id")
}

func number(encoded string) *big.Int {
	raw, _ := base64.RawURLEncoding.DecodeString(encoded) // a key that is garbled verifies nothing
	return new(big.Int).SetBytes(raw)
}

func (a *App) keySet(ctx context.Context, age time.Duration) (gjson.Result, error) {
	return a.keys.Get(age, age, func() (gjson.Result, error) {
		r, err := a.env.Do(ctx, surface.Call{Name: "read the metadata", Method: http.MethodGet, URL: a.MetadataURL})
		if err != nil {
			return gjson.Result{}, err
		}
		r, err = a.env.Do(ctx, surface.Call{Name: "read the keys", Method: http.MethodGet, URL: r.Get("jwks_uri").Str})
		if err != nil {
			return gjson.Result{}, err
		}
		keys := r.Get("keys")
		a.lastKeys.Store(&keys)
		return keys, nil
	})
}
