package model_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"parley/internal/gateway/model"
)

func TestCLOUD2ATokenServiceThatIsDownAtTheFirstCallIsAnOutage(t *testing.T) {
	onKinds(t, []model.Kind{model.KindBedrock, model.KindVertex, model.KindAzure}, func(c *cloud) {
		c.settings = c.provider.ChainSettings()
		c.provider.FailTokens(http.StatusForbidden)
		if o := c.call(opus, ""); !errors.Is(o.Err, model.ErrSignIn) {
			c.Errorf("with the token service refusing, got %+v", o)
		}
		c.provider.FailTokens(http.StatusNotImplemented)
		if o := c.call(opus, ""); o.Err == nil || errors.Is(o.Err, model.ErrSignIn) {
			c.Errorf("with the token service failing, got %+v", o)
		}
		c.provider.FailTokens(0)
		c.wantAnswer(opus)
	})
}

func TestCLOUD2AKeyFileThatIsBrokenIsNoOutage(t *testing.T) {
	c := newCloud(t, model.KindVertex)
	c.settings = c.provider.ChainSettings()
	const account = `{"type":"service_account","private_key":"broken","token_uri":%q}`
	path := os.Getenv("GOOGLE_APPLICATION_CREDENTIALS")
	if err := os.WriteFile(path, fmt.Appendf(nil, account, c.settings.BaseURL), 0o600); err != nil {
		t.Fatal(err)
	}
	if o := c.call(opus, ""); !errors.Is(o.Err, model.ErrSignIn) {
		t.Errorf("got %+v", o)
	}
}

func TestCLOUD5AnErrorEchoesNoHeaderOfTheOwners(t *testing.T) {
	c := newCloud(t, model.KindAnthropic)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "unknown seal "+r.Header.Get("X-Seal"), http.StatusForbidden)
	}))
	defer proxy.Close()
	c.settings.BaseURL = proxy.URL
	c.settings.Headers = map[string]string{"X-Seal": "s3cr3t-0f-the-pr0xy"}
	if o := c.call(opus, ""); o.body != "unknown seal [secret]\n" {
		t.Errorf("got %+v", o)
	}
}
