package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"parley/test/surfacetest"
)

func TestEVENT5AHexSignatureIsOfTheBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		app := &App{Options: Options{Header: "X-Signature"}}
		sink := surfacetest.Listen(t, app)
		body := []byte(`{"event": "deploy.failed", "action": "other"}`)
		surfacetest.RefusesForgeries(t, body, "secret", func(secret, signature string, body []byte) int {
			app.Secret = secret
			return surfacetest.Send(app.Handler(), body, "X-Signature", signature).Code
		})
		app.Secret = "secret"
		// An id that no signature covers must not make a replay new.
		surfacetest.Send(app.Handler(), body, "X-Signature", "sha256="+surfacetest.Sign("secret", body), "Webhook-Id", "2")
		got := sink.Occurrences
		if len(got) != 2 || got[0].Key != got[1].Key || got[0].Action != "deploy.failed" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestEVENT5AStandardSignatureIsOfTheIDTheTimeAndTheBody(t *testing.T) {
	const key = "0123456789abcdefghijklmn"
	for _, secret := range []string{key, "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))} {
		synctest.Test(t, func(t *testing.T) {
			app := &App{Options: Options{Secret: secret, Header: UsualHeader}}
			sink := surfacetest.Listen(t, app)
			send := func(id, signedID string, age time.Duration, body string) string {
				at := fmt.Sprint(time.Now().Add(-age).Unix())
				mac := hmac.New(sha256.New, []byte(key))
				fmt.Fprint(mac, signedID, ".", at, ".", body)
				signatures := "v1,older v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
				reply := surfacetest.Send(app.Handler(), []byte(body),
					"Webhook-Id", id, "Webhook-Timestamp", at, "Webhook-Signature", signatures)
				return fmt.Sprint(reply.Code, " ", reply.Body)
			}
			largest := `"` + strings.Repeat("x", maxDelivery-2) + `"`
			for _, c := range []struct{ got, want string }{
				{send("a", "a", 0, "{}"), "200"},
				{send("a", "a", 4*time.Minute, "{}"), "200"},
				{send("b", "b", 0, "{}"), "200"},
				{send("c", "c", 0, largest), "200"},
				{send("d", "a", 0, "{}"), "401 The signature does not match"},
				{send("d", "d", 6*time.Minute, "{}"), "401 The webhook-timestamp is more than 5 minutes"},
				{send("d", "d", -6*time.Minute, "{}"), "401 The webhook-timestamp is more than 5 minutes"},
				{send("", "", 0, "{}"), "401 A webhook-signature needs a webhook-id"},
				{send("d", "d", 0, "a=b"), "400 The body is not JSON"},
				{send("d", "d", 0, largest+" "), "413 The body is over 1 MiB"},
			} {
				if !strings.HasPrefix(c.got, c.want) {
					t.Errorf("got %q, want %q", c.got, c.want)
				}
			}
			got := sink.Occurrences
			if len(got) != 4 || got[0].Key != got[1].Key || got[0].Key == got[2].Key {
				t.Errorf("got %.300v", got)
			}
		})
	}
}
