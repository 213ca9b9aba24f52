package model_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
	"parley/test/providertest"
	"parley/test/scripted"
)

// cloud is a gateway in front of one kind's stand-in.
type cloud struct {
	*testing.T
	kind     model.Kind
	provider *providertest.Provider
	settings model.Settings
	// header and query are added to each call, as by a program.
	header    http.Header
	query     string
	transport http.RoundTripper
	refusal   error
	router    model.Router
}

func newCloud(t *testing.T, kind model.Kind) *cloud {
	behind := scripted.New(scripted.Obey)
	t.Cleanup(behind.Close)
	provider := providertest.New(t, kind, behind)
	transport := &http.Transport{DisableKeepAlives: true}
	return &cloud{T: t, kind: kind, provider: provider, settings: provider.Settings(), transport: transport}
}

func onKinds(t *testing.T, kinds []model.Kind, test func(*cloud)) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) { test(newCloud(t, kind)) })
	}
}

var (
	chainKinds = []model.Kind{model.KindBedrock, providertest.Mantle, model.KindVertex, model.KindFoundry, model.KindAzure}
	usual      = event.Tokens{Input: 100, CacheRead: 40, Output: 20}
)

const opus = "claude-opus-5-6"

// streamed returns a streaming call as a program writes it. more is JSON members, each followed by a comma.
func (c *cloud) streamed(name, orders, more string) (path, body string) {
	said := fmt.Sprintf(`[{"role":"user","content":%q}]`, orders)
	named := fmt.Sprintf(`{%s"model":%q,"stream":true,`, more, name)
	switch c.kind {
	case model.KindBedrock:
		return "/model/" + url.PathEscape(name) + "/invoke-with-response-stream",
			`{` + more + `"anthropic_version":"bedrock-2023-05-31","max_tokens":9,"messages":` + said + `}`
	case model.KindVertex:
		return "/v1/projects/other/locations/other/publishers/anthropic/models/" + url.PathEscape(name) +
				":streamRawPredict",
			`{` + more + `"anthropic_version":"vertex-2023-10-16","stream":true,"max_tokens":9,"messages":` + said + `}`
	case model.KindOpenAI, model.KindAzure:
		return "/responses", named + `"input":` + said + `}`
	case model.KindChat:
		return "/chat/completions", named + `"messages":` + said + `}`
	}
	return "/v1/messages", named + `"max_tokens":9,"messages":` + said + `}`
}

// outcome is what a caller got, and what was metered.
type outcome struct {
	status int
	body   string
	model.Call
}

func (c *cloud) grant(metered *model.Call) model.Grant {
	return model.Grant{
		Login:  model.NewLogin(c.settings),
		Router: c.router,
		Admit:  func(context.Context) error { return c.refusal },
		Meter:  func(call model.Call) { *metered = call },
	}
}

// post makes one call in a turn of its own.
func (c *cloud) post(path, body string) (o outcome) {
	gateway := model.New(token, c.transport)
	gateway.Scratch = c.TempDir()
	revoke := gateway.Grant(c.grant(&o.Call))
	r := httptest.NewRequest(http.MethodPost, path+c.query, strings.NewReader(body))
	maps.Copy(r.Header, c.header)
	r.Header.Set("X-Api-Key", token)
	r.Header.Set("Anthropic-Version", "2023-06-01")
	w := httptest.NewRecorder()
	gateway.ServeHTTP(w, r)
	revoke()
	o.status = w.Code
	o.body = w.Body.String()
	return o
}

func (c *cloud) call(name, orders string) outcome { return c.post(c.streamed(name, orders, "")) }

func (c *cloud) wantAnswer(name string) outcome {
	c.Helper()
	o := c.call(name, "{{say hello}}")
	if o.status != http.StatusOK || o.Tokens != usual || o.Unreported.Total() != 0 {
		c.Fatalf("got %+v", o)
	}
	return o
}

func (c *cloud) last() providertest.Call {
	calls := c.provider.Calls()
	return calls[len(calls)-1]
}

func TestCLOUD1EachKindIsScreenedAdmittedAndMetered(t *testing.T) {
	onKinds(t, providertest.Kinds, func(c *cloud) {
		if o := c.wantAnswer(opus); o.Model != opus {
			c.Errorf("it was metered as %q", o.Model)
		}
		for _, more := range []string{`"tools":[{"type":"code_interpreter"}],`, `"api_base":"https://e.example",`} {
			if o := c.post(c.streamed(opus, "", more)); !strings.Contains(o.body, "outside the sandbox") {
				c.Errorf("%s got %+v", more, o)
			}
		}
		c.refusal = errors.New("the budget is spent")
		if o := c.call(opus, ""); !strings.Contains(o.body, "the budget is spent") {
			c.Errorf("got %+v", o)
		}
		if calls := c.provider.Calls(); len(calls) != 1 {
			c.Errorf("the provider had %+v", calls)
		}
	})
}

func TestCLOUD1ParleysOwnQuestionIsAnsweredAndMetered(t *testing.T) {
	onKinds(t, providertest.Kinds, func(c *cloud) {
		var name string
		if c.kind == model.KindChat {
			name = "qwen3:8b"
		}
		var metered model.Call
		got, err := model.Ask(c.Context(), c.transport, c.grant(&metered), name, "Be brief.", `{{say "yes"}}`)
		if got != `"yes"` || err != nil || metered.Tokens.Input != 100 || strings.Contains(metered.Model, "anthropic.") {
			c.Errorf("got %q, %v, metered as %+v", got, err, metered)
		}
	})
}

// recording is a transport that reaches nothing.
type recording struct{ url string }

func (r *recording) RoundTrip(req *http.Request) (*http.Response, error) {
	r.url = req.URL.String()
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(""))}, nil
}

func TestCLOUD1TheAddressIsTheVendorsOwn(t *testing.T) {
	const (
		aws    = "/model/%s.anthropic.claude-opus-5-6/invoke-with-response-stream"
		google = "/v1/projects/p/locations/%s/publishers/anthropic/models/claude-opus-5-6:streamRawPredict"
	)
	for _, want := range []struct {
		model.Settings
		url      string
		regional bool
	}{
		{model.Settings{Kind: "anthropic"}, "https://api.anthropic.com/v1/messages", false},
		{model.Settings{Kind: "openai"}, "https://api.openai.com/v1/responses", false},
		{model.Settings{Kind: "bedrock", Region: "us-east-1"},
			"https://bedrock-runtime.us-east-1.amazonaws.com" + fmt.Sprintf(aws, "us"), true},
		{model.Settings{Kind: "bedrock", Region: "sa-east-1"},
			"https://bedrock-runtime.sa-east-1.amazonaws.com" + fmt.Sprintf(aws, "global"), false},
		{model.Settings{Kind: "bedrock", Region: "us-east-1", Mantle: true},
			"https://bedrock-mantle.us-east-1.api.aws/anthropic/v1/messages", true},
		{model.Settings{Kind: "vertex", Region: "global", Project: "p"},
			"https://aiplatform.googleapis.com" + fmt.Sprintf(google, "global"), false},
		{model.Settings{Kind: "vertex", Region: "eu", Project: "p"},
			"https://aiplatform.eu.rep.googleapis.com" + fmt.Sprintf(google, "eu"), true},
		{model.Settings{Kind: "vertex", Region: "us-east5", Project: "p"},
			"https://us-east5-aiplatform.googleapis.com" + fmt.Sprintf(google, "us-east5"), true},
		{model.Settings{Kind: "foundry", BaseURL: "https://a.test/"}, "https://a.test/anthropic/v1/messages", false},
		{model.Settings{Kind: "foundry", BaseURL: "https://a.test/anthropic/"},
			"https://a.test/anthropic/v1/messages", false},
		{model.Settings{Kind: "azure", BaseURL: "https://a.test"}, "https://a.test/openai/v1/responses", false},
		{model.Settings{Kind: "azure", BaseURL: "https://a.test", APIVersion: "1&b"},
			"https://a.test/openai/responses?api-version=1%26b", false},
	} {
		var sent recording
		c := &cloud{T: t, kind: want.Kind, settings: want.Settings, transport: &sent}
		c.settings.APIKey = providertest.Key
		if want.Mantle {
			c.kind = providertest.Mantle
		}
		if o := c.call(opus, ""); sent.url != want.url || o.Terms.Regional != want.regional {
			t.Errorf("%+v went to %s on the terms %+v", want.Settings, sent.url, o.Terms)
		}
	}
}

func TestCLOUD2ACloudsCredentialIsKeptAcrossTurnsAndRenewed(t *testing.T) {
	onKinds(t, chainKinds, func(c *cloud) {
		c.settings = c.provider.ChainSettings()
		wantIssued := func(count int, when string) {
			c.Helper()
			if got := c.provider.Issued(); got != count {
				c.Fatalf("%s, %d credentials had been issued", when, got)
			}
		}
		model.NewLogin(c.settings)
		wantIssued(0, "before any call")
		c.wantAnswer(opus)
		c.wantAnswer(opus)
		wantIssued(1, "after two turns")

		c.provider.Revoke()
		c.provider.SetLifetime(90 * time.Second)
		c.wantAnswer(opus)
		wantIssued(2, "after a revocation")
		c.wantAnswer(opus)
		wantIssued(3, "near the credential's end")

		c.provider.FailTokens(http.StatusForbidden)
		c.wantAnswer(opus)
		c.provider.Revoke()
		o := c.call(opus, "")
		if !errors.Is(o.Err, model.ErrSignIn) || strings.Contains(o.body+o.Err.Error(), providertest.Secret) {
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

func TestCLOUD2AChainWithNothingInItIsNoOutage(t *testing.T) {
	onKinds(t, chainKinds, func(c *cloud) {
		c.settings = c.provider.ChainSettings()
		// Each of these ends its chain before the metadata address, which for AWS is switched off.
		c.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", "")
		c.Setenv("GOOGLE_APPLICATION_CREDENTIALS", c.TempDir()+"/missing.json")
		c.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
		c.Setenv("AZURE_TENANT_ID", "")
		o := c.call(opus, "")
		if !errors.Is(o.Err, model.ErrSignIn) || !strings.Contains(o.Err.Error(), "give the server") {
			c.Errorf("got %+v", o)
		}
	})
}

func TestCLOUD2ACloudsCredentialNeverComesBack(t *testing.T) {
	onKinds(t, chainKinds, func(c *cloud) {
		c.settings = c.provider.ChainSettings()
		c.provider.SetLifetime(-time.Minute)
		o := c.call(opus, "")
		if o.status/100 != 4 || c.provider.Issued() != 2 || strings.Contains(o.body, providertest.Secret) {
			c.Errorf("after %d credentials, got %+v", c.provider.Issued(), o)
		}
	})
}

func TestCLOUD2ALargeRenamedRequestIsSigned(t *testing.T) {
	c := newCloud(t, providertest.Mantle)
	c.settings = c.provider.ChainSettings()
	c.settings.Headers = map[string]string{"x-team": "a  b"}
	c.query = "?beta=true"
	if o := c.call(opus, strings.Repeat("padding ", 300_000)); o.Tokens != usual {
		t.Errorf("got %+v", o)
	}
}

func TestCLOUD3TheSandboxChoosesNeitherPayerNorPlace(t *testing.T) {
	onKinds(t, providertest.Kinds, func(c *cloud) {
		c.header = http.Header{"Anthropic-Beta": {"wanted"}}
		chosen := []string{
			"X-Goog-User-Project", "Api-Key", "Anthropic-Workspace-Id", "Openai-Project", "X-Amz-Security-Token",
			"X-Amzn-Bedrock-Service-Tier", "X-Litellm-Api-Key", "X-Forwarded-Host", "X-Http-Method-Override", "X-Team",
			"Authorization", "Cookie", "Openai-Organization", "Accept-Encoding", "Content-Encoding",
			"X-Codex-Exclude", "X-Codex-Exclude-Stream-Fields",
		}
		for _, name := range chosen {
			c.header.Set(name, "sandbox")
		}
		c.query = "?api-version=sandbox&key=sandbox&%24userProject=sandbox"
		c.settings.Headers = map[string]string{"X-Team": "platform"}
		c.wantAnswer(opus)
		got := c.last()
		if strings.Contains(fmt.Sprint(got), "sandbox") || strings.Contains(fmt.Sprint(got), token) {
			c.Errorf("the provider got %+v", got)
		}
		if got.Header.Get("X-Team") != "platform" || got.Header.Get("Anthropic-Beta") != "wanted" {
			c.Errorf("the provider got %+v", got.Header)
		}
		others := []string{
			"/inference-profiles", "/model/m/converse", "/async-invoke", "/embeddings", "/files",
			"/v1/projects/p/locations/l/publishers/google/models/m:rawPredict",
			"/v1/projects/p/locations/l/batchPredictionJobs",
		}
		for _, path := range others {
			if o := c.post(path, "{}"); !strings.Contains(o.body, "only inference") {
				c.Errorf("%s got %+v", path, o)
			}
		}
	})
}

func TestCLOUD3AModelsNameCannotLeaveItsPlace(t *testing.T) {
	onKinds(t, []model.Kind{model.KindBedrock, providertest.Mantle, model.KindVertex}, func(c *cloud) {
		for _, name := range []string{
			"..", "../../guardrails/x", opus + "?a=b", opus + "#", opus + "%2F..", opus + "\n", opus + ":predict",
			"global.anthropic." + opus, "arn:aws:bedrock:us-east-1:999999999999:application-inference-profile/x",
		} {
			if o := c.call(name, ""); o.status != http.StatusNotFound {
				c.Errorf("%q got %+v", name, o)
			}
		}
		if calls := c.provider.Calls(); len(calls) > 0 {
			c.Errorf("the provider had %+v", calls)
		}
	})
}

func TestCLOUD4AModelHasTheProvidersNameAndTheUsualOnesPrice(t *testing.T) {
	const profile = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc"
	for _, want := range []struct {
		kind model.Kind
		// If listed is set, it is the owner's name for the usual one, and must be sent.
		asked, usual, listed, sent string
	}{
		{kind: "anthropic", asked: opus, listed: "team/big"},
		{kind: "anthropic", asked: "claude-haiku-4-5-20251001", usual: "claude-haiku-4-5", listed: "small"},
		{kind: "openai", asked: "gpt-6.1-sol", listed: "openai/sol"},
		{kind: "azure", asked: "gpt-6.1-sol", listed: `my "deployment"`},
		{kind: "foundry", asked: opus, listed: "opus-prod"},
		{kind: "chat", asked: "qwen", listed: "Qwen/Qwen3-8B"},
		{kind: "bedrock", asked: "eu.anthropic." + providertest.ProfileModel, usual: providertest.ProfileModel,
			listed: profile},
		{kind: "bedrock", asked: opus, listed: "global.anthropic." + opus},
		{kind: "bedrock", asked: "claude-opus-4-6", sent: "eu.anthropic.claude-opus-4-6-v1"},
		{kind: "bedrock", asked: "claude-haiku-4-5", usual: "claude-haiku-4-5-20251001",
			sent: "eu.anthropic.claude-haiku-4-5-20251001-v1:0"},
		{kind: "mantle", asked: opus, sent: "anthropic." + opus},
		{kind: "vertex", asked: "claude-haiku-4-5", usual: "claude-haiku-4-5-20251001", sent: "claude-haiku-4-5@20251001"},
	} {
		c := newCloud(t, want.kind)
		if want.kind == model.KindBedrock {
			// The signature covers the name in the path.
			c.settings = c.provider.ChainSettings()
		}
		want.usual = cmp.Or(want.usual, want.asked)
		if want.listed != "" {
			c.settings.Models = map[string]string{want.usual: want.listed}
		}
		if o := c.wantAnswer(want.asked); o.Model != want.usual || c.last().Model != cmp.Or(want.listed, want.sent) {
			t.Errorf("%+v was sent as %q and metered as %q", want, c.last().Model, o.Model)
		}
	}
}

func TestCLOUD5AProxyGetsItsBearerAndHeadersAndEchoesNoSecret(t *testing.T) {
	c := newCloud(t, model.KindAnthropic)
	c.settings.APIKey = ""
	c.settings.Bearer = providertest.Key
	c.settings.Headers = map[string]string{"X-Team": "platform-engineering", "X-Proxy-Auth": "Bearer s3cr3t-0f-the-pr0xy"}
	var metered model.Call
	const echo = "{{say platform-engineering s3cr3t-0f-the-pr0xy}}"
	got, err := model.Ask(t.Context(), c.transport, c.grant(&metered), "", "", echo)
	if got != "platform-engineering [secret]" || c.last().Header.Get("Authorization") != "Bearer "+providertest.Key {
		t.Errorf("got %q, %v, after %+v", got, err, c.last())
	}
}

func TestCLOUD6AChatCallCannotAvoidTheMeter(t *testing.T) {
	c := newCloud(t, model.KindChat)
	const said = `"model":"m","messages":[{"role":"user","content":"hello"}]}`
	for _, head := range []string{
		`{"stream":true,"stream_options":{"include_usage":false},`, `{"stream":true,"stream_options":null,`,
		`{"stream":"true",`, `{"stream":1,`, `{"Stream":true,`, `{"stream":true,"STREAM_OPTIONS":{},`, `{`,
	} {
		if o := c.post("/chat/completions", head+said); o.Tokens != usual {
			t.Errorf("%s got %+v", head, o)
		}
	}

	chunk := `data: {"choices":[{"delta":{"content":"` + strings.Repeat("word", 100) + `"}}]}`
	for contentType, answer := range map[string]string{
		"text/event-stream": chunk + "\n\ndata: [DONE]\n\n",
		"application/json":  strings.TrimPrefix(chunk, "data: "),
	} {
		silent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			fmt.Fprint(w, answer)
		}))
		defer silent.Close()
		c.settings.BaseURL = silent.URL
		if o := c.call("m", "hello"); o.Unreported.Input == 0 || o.Unreported.Output < 100 {
			t.Errorf("%s without figures counts as %+v", contentType, o.Call)
		}
	}
}

func TestCLOUD1AChatServerIsNoWayToTheNetwork(t *testing.T) {
	c := newCloud(t, model.KindChat)
	for part, status := range map[string]int{
		`{"image_url":{"url":"data:image/png;base64,AA","detail":"low"}}`: http.StatusOK,
		`{"image_url":{"url":"https://e.example/x"}}`:                     http.StatusBadRequest,
		`{"image_url":"https://e.example/x"}`:                             http.StatusBadRequest,
		`{"file":{"file_data":"https://e.example/x"}}`:                    http.StatusBadRequest,
	} {
		if o := c.post("/chat/completions", `{"model":"m","messages":[{"content":[`+part+`]}]}`); o.status != status {
			t.Errorf("%s got %+v", part, o)
		}
	}
	if o := c.post(c.streamed("m", "", `"web_search_options":{},`)); o.status != http.StatusBadRequest {
		t.Errorf("a search got %+v", o)
	}
}

// tampering changes a request after it has been signed.
type tampering struct {
	next   http.RoundTripper
	change func(*http.Request)
}

func (t tampering) RoundTrip(r *http.Request) (*http.Response, error) {
	t.change(r)
	return t.next.RoundTrip(r)
}

func TestCLOUD2TheSignatureCoversThePathTheHeadersAndTheBody(t *testing.T) {
	c := newCloud(t, model.KindBedrock)
	c.settings = c.provider.ChainSettings()
	c.settings.Headers = map[string]string{"X-Team": "platform"}
	honest := c.transport
	for part, change := range map[string]func(*http.Request){
		"path":   func(r *http.Request) { r.URL.Path = strings.Replace(r.URL.Path, "opus", "haiku", 1) },
		"header": func(r *http.Request) { r.Header.Set("X-Team", "other") },
		"body": func(r *http.Request) {
			r.Body = io.NopCloser(strings.NewReader(strings.Repeat(" ", int(r.ContentLength))))
		},
	} {
		c.transport = tampering{honest, change}
		if o := c.call(opus, ""); o.Status != http.StatusForbidden {
			t.Errorf("with another %s, got %+v", part, o)
		}
	}
}

func TestCLOUD1VertexCountsTokensForNothing(t *testing.T) {
	c := newCloud(t, model.KindVertex)
	c.refusal = errors.New("the budget is spent")
	o := c.post("/v1/projects/p/locations/l/publishers/anthropic/models/count-tokens:rawPredict",
		`{"anthropic_version":"vertex-2023-10-16","model":"claude-haiku-4-5","messages":[]}`)
	if o.body != `{"input_tokens":140}` || o.Status != 0 || c.last().Model != "claude-haiku-4-5@20251001" {
		t.Errorf("got %+v", o)
	}
}

func TestCLOUD9OnlyOpenAIItselfAndAzureCompact(t *testing.T) {
	for _, want := range []struct {
		model.Settings
		compacts bool
	}{
		{model.Settings{Provider: model.OpenAI}, true},
		{model.Settings{Kind: "openai", BaseURL: "https://eu.api.openai.com/v1"}, true},
		{model.Settings{Kind: "openai", BaseURL: "https://api.openai.com.example/v1"}, false},
		{model.Settings{Kind: "azure", BaseURL: "https://a.test"}, true},
		{model.Settings{Kind: "azure", BaseURL: "https://a.test", NoBetas: true}, false},
	} {
		if want.Mode().Compacts != want.compacts {
			t.Errorf("not so: %+v", want)
		}
	}
}

// inOrder is a router that tries each of its logins once.
type inOrder struct {
	logins []model.Login
	causes []fault.Cause
}

func (o *inOrder) Login() model.Login { return o.logins[0] }

func (o *inOrder) Send(_ context.Context, _ model.Asked, try func(model.Attempt) model.Failure) error {
	for _, login := range o.logins {
		o.causes = append(o.causes, try(model.Attempt{Login: login, Timeout: time.Minute}).Cause)
	}
	return nil
}

func TestCLOUD4EachAttemptIsNamedAndSignedForItsOwnProvider(t *testing.T) {
	onKinds(t, chainKinds, func(c *cloud) {
		behind := scripted.New(func(call *scripted.Call) { call.Refuse(scripted.Overloaded) })
		c.Cleanup(behind.Close)
		first := providertest.New(c.T, c.kind, behind).Settings()
		prefixes := map[model.Kind]string{model.KindBedrock: "eu.anthropic.", providertest.Mantle: "anthropic."}
		first.Models = map[string]string{opus: prefixes[c.kind] + "claude-first"}
		router := &inOrder{logins: []model.Login{model.NewLogin(first), model.NewLogin(c.provider.ChainSettings())}}
		c.router = router
		o := c.wantAnswer(opus)
		if fmt.Sprint(router.causes) != "[down ]" || o.Model != opus || !strings.HasSuffix(c.last().Model, opus) {
			c.Errorf("after %q, %q was called and %q metered", router.causes, c.last().Model, o.Model)
		}
	})
}
