package model

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/fault"
)

// CheckError is why the call of a Check failed. Its text is safe to show.
type CheckError struct {
	Call
	// Said is the provider's own message, if it gave one.
	Said string
}

// Check makes one real call of a few tokens, and returns the model that answered. With no model, it calls the
// protocol's cheapest. The error may be a *CheckError.
func Check(ctx context.Context, transport http.RoundTripper, l Login, model string) (answered string, _ error) {
	var call Call
	proxy := New(rand.Text(), transport)
	revoke := proxy.Grant(Grant{
		Login: l,
		Admit: func(context.Context) error { return nil },
		Meter: func(c Call) { call = c },
	})
	defer revoke()
	req, err := l.Protocol.question(model, "Answer in one word.", "Say OK.").open(ctx)
	if err != nil {
		return "", err
	}
	req.Header.Set("X-Api-Key", proxy.token)
	response := &recorder{header: http.Header{}}
	proxy.ServeHTTP(response, req)

	body := response.String()
	// A web page in front of the API answers 200 too.
	if response.status == http.StatusOK && (call.Tokens.Total() > 0 || l.Protocol.answer(body) != "") {
		return call.Model, nil
	}
	call.Model = cmp.Or(call.Model, model)
	return "", &CheckError{Call: call, Said: messageIn(body)}
}

// maxSaid keeps a provider's message to a few lines.
const maxSaid = 300

func messageIn(body string) string {
	// Google sometimes wraps its error in a list, and a local server may give a bare string.
	for _, path := range []string{"error.message", "0.error.message", "message", "Message", "error"} {
		if message := gjson.Get(body, path).Str; message != "" {
			words := []rune(strings.Join(strings.Fields(message), " "))
			return string(words[:min(len(words), maxSaid)])
		}
	}
	return ""
}

var namesModel = regexp.MustCompile(`(?i)model|deployment`)

// lacksModel tells a model that is not found from an address that is not.
func (e *CheckError) lacksModel() bool {
	notFound := e.Cause == fault.UnknownModel || e.Status == http.StatusNotFound
	return notFound && namesModel.MatchString(e.Said)
}

// KeyWorks reports whether the provider took the credential, and failed the call for another reason.
func (e *CheckError) KeyWorks() bool { return e.Cause == fault.RateLimited || e.lacksModel() }

func (e *CheckError) Error() string {
	switch {
	case errors.Is(e.Err, ErrSignIn):
		return e.Err.Error()
	case e.Err != nil:
		return fmt.Sprintf("the provider could not be reached (%v)", e.Err)
	case e.Status == 0:
		return e.Said
	case e.Cause == fault.BadKey:
		// The provider's message may quote part of the key.
		return "the provider refused the key"
	case e.Said == "":
		return fmt.Sprintf("%s (status %d)", e.Reason(), e.Status)
	default:
		return fmt.Sprintf("%s (status %d: %s)", e.Reason(), e.Status, e.Said)
	}
}

// Reason words a refusal without the provider's own message.
func (e *CheckError) Reason() string {
	switch {
	case e.lacksModel():
		return "the provider has no model " + e.Model + " for this login"
	case e.Status < http.StatusBadRequest, e.Status == http.StatusNotFound, e.Status == http.StatusMethodNotAllowed:
		return "the provider's address has no such API, so its base_url or its kind is wrong"
	case e.Cause == fault.Forbidden:
		return "this login is not permitted to call " + e.Model
	case e.Cause == fault.NoCredit:
		return "this login has no credit left"
	case e.Cause == fault.RateLimited:
		return "this login is rate-limited for the moment"
	case e.Cause == fault.Down:
		return "the provider is down or overloaded"
	default:
		return "the provider refused a call of " + e.Model
	}
}

// CheckKey is Check for a key that someone has entered. The key need not have the model that is tried.
func CheckKey(ctx context.Context, transport http.RoundTripper, l Login, model string) error {
	_, err := Check(ctx, transport, l, model)
	if failed, ok := errors.AsType[*CheckError](err); ok && failed.KeyWorks() {
		return nil
	}
	return err
}
