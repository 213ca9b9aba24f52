package lineartest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	st "parley/test/surfacetest"
)

const tokenPrefix = "dummy-linear-token-"

func (l *Linear) issueToken(c st.Call) st.Answer {
	rightClient := c.FormValue("client_id") == l.Options.ClientID && c.FormValue("client_secret") == l.Options.ClientSecret
	rightScope := c.FormValue("scope") == "read,write,app:mentionable,app:assignable"
	if !rightClient || !rightScope || c.FormValue("grant_type") != "client_credentials" {
		return st.Fail(http.StatusBadRequest)
	}
	l.tokens++
	return st.OK(`{"access_token":%s,"token_type":"Bearer","expires_in":2591999}`, fmt.Sprint(tokenPrefix, l.tokens))
}

func (l *Linear) signedIn(serve func(st.Call) st.Answer) func(st.Call) st.Answer {
	return func(c st.Call) st.Answer {
		number, _ := strconv.Atoi(strings.TrimPrefix(c.Token(), tokenPrefix))
		if number <= l.revoked || number > l.tokens {
			const refusal = `{"errors":[{"message":"Authentication required","extensions":{"code":"AUTHENTICATION_ERROR"}}]}`
			return st.Answer{Status: http.StatusUnauthorized, Body: []byte(refusal)}
		}
		return serve(c)
	}
}

// Tokens counts those that have been issued.
func (l *Linear) Tokens() (n int) {
	l.With(func() { n = l.tokens })
	return n
}

// Revoke ends them all.
func (l *Linear) Revoke() { l.With(func() { l.revoked = l.tokens }) }
