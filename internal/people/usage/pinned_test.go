package usage_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
	"parley/internal/gateway"
	"parley/internal/gateway/model"
	"parley/internal/people/usage"
	"parley/internal/runtime/acp"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/bwrap"
	"parley/test/runtimetest"
	"parley/test/sandboxtest"
	"parley/test/scripted"
)

const token = "parley-placeholder-token"

// lab is a sandbox whose gateway leads to the scripted model.
type lab struct {
	*testing.T
	box     sandbox.Box
	metered chan model.Call
}

// obey takes a prompt that ends in a usage to report, or in the word "decline".
func obey(c *scripted.Call) {
	orders := strings.Split(c.From(scripted.User), "order:")
	order, _, _ := strings.Cut(orders[len(orders)-1], ";")
	if order == "decline" {
		c.Decline("cyber")
	} else if len(orders) > 1 {
		c.Report(order)
	}
	c.Say("done")
}

func newLab(t *testing.T, mounts ...string) *lab {
	server := scripted.New(obey)
	t.Cleanup(server.Close)
	l := &lab{T: t, metered: make(chan model.Call, 100)}
	gate := gateway.New(gateway.Options{Token: token, Transport: &http.Transport{DisableKeepAlives: true}})
	t.Cleanup(gate.GrantModel(model.Grant{
		Login: model.NewLogin(model.Settings{Provider: model.Anthropic, BaseURL: server.URL, APIKey: scripted.Key}),
		Admit: func(context.Context) error { return nil },
		Meter: func(c model.Call) { l.metered <- c },
	}))
	boxes, err := bwrap.New()
	if err != nil {
		t.Fatal(err)
	}
	l.box, err = boxes.Open(t.Context(), sandbox.Spec{Dir: t.TempDir(), Mounts: mounts, Gateway: gate})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.box.Close() })
	return l
}

func (l *lab) start(command sandbox.Command) sandbox.Process {
	process, err := l.box.Start(l.Context(), command)
	if err != nil {
		l.Fatal(err)
	}
	// A program that hangs is ended, so that whoever reads its output fails.
	ctx, cancel := context.WithTimeout(context.Background(), 5*sandboxtest.Patience)
	context.AfterFunc(ctx, process.Kill)
	l.Cleanup(cancel)
	return process
}

// output runs a program to its end.
func (l *lab) output(command sandbox.Command) string {
	process := l.start(command)
	process.Stdin().Close()
	text, err := io.ReadAll(process.Stdout())
	if err != nil {
		l.Fatal(err)
	}
	if err := process.Wait(); err != nil {
		l.Fatal(err)
	}
	return string(text)
}

// claudeCode is a running Claude Code.
type claudeCode struct {
	*lab
	input io.Writer
	lines *bufio.Reader
	// spent is its own total so far, in dollars.
	spent float64
}

func startClaude(t *testing.T) *claudeCode {
	l := newLab(t)
	process := l.start(sandbox.Command{
		Program: runtimetest.Program(t, claude.Release),
		Args:    []string{"-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose", "--tools="},
		Env: []string{
			"ANTHROPIC_BASE_URL=" + l.box.GatewayURL() + gateway.ModelPath, "ANTHROPIC_API_KEY=" + token,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_COMPACT=1",
		},
	})
	return &claudeCode{lab: l, input: process.Stdin(), lines: bufio.NewReader(process.Stdout())}
}

// exchange sends a line, and returns the next line of the given type.
func (c *claudeCode) exchange(line, replyType string) gjson.Result {
	fmt.Fprintln(c.input, line)
	for {
		reply, err := c.lines.ReadString('\n')
		if err != nil {
			c.Fatalf("no %s came for %s: %v", replyType, line, err)
		}
		if gjson.Get(reply, "type").Str == replyType {
			return gjson.Parse(reply)
		}
	}
}

func (c *claudeCode) control(request string) gjson.Result {
	return c.exchange(`{"type":"control_request","request_id":"1","request":`+request+`}`, "control_response")
}

func (c *claudeCode) prompt(text string) gjson.Result {
	return c.exchange(fmt.Sprintf(`{"type":"user","message":{"role":"user","content":%q}}`, text), "result")
}

// turn returns what Claude Code says that a turn cost, and the calls that the gateway metered in it.
func (c *claudeCode) turn(name, order string) (dollars float64, calls []model.Call) {
	reply := c.control(fmt.Sprintf(`{"subtype":"set_model","model":%q}`, name))
	if reply.Get("response.error").Exists() {
		c.Fatalf("%s: %s", name, reply)
	}
	// Claude Code may try a model with a call of its own, which it does not count.
	for len(c.metered) > 0 {
		<-c.metered
	}
	result := c.prompt("order:" + order + ";")
	total := result.Get("total_cost_usd").Float()
	dollars, c.spent = total-c.spent, total
	for len(c.metered) > 0 {
		calls = append(calls, <-c.metered)
	}
	if len(calls) == 0 {
		c.Fatalf("%s was not called: %s", name, result)
	}
	return dollars, calls
}

// namedInClaude finds every model that the program names, which includes those that it could fall back to.
func namedInClaude(t *testing.T) []string {
	program, err := os.ReadFile(runtimetest.Program(t, claude.Release))
	if err != nil {
		t.Fatal(err)
	}
	name := regexp.MustCompile(`^((?:opus|sonnet|haiku|fable|mythos)-[4-9](?:-\d)?)(?:\D|$)`)
	found := map[string]bool{}
	for rest := range bytes.SplitSeq(program, []byte("claude-")) {
		if match := name.FindSubmatch(rest[:min(len(rest), 20)]); match != nil {
			found["claude-"+string(match[1])] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func TestLIFE5EveryModelOfClaudeCodeCostsWhatItReports(t *testing.T) {
	t.Parallel()
	c := startClaude(t)
	var names []string
	for _, offered := range c.control(`{"subtype":"initialize"}`).Get("response.response.models.#.value").Array() {
		names = append(names, offered.Str)
	}
	named := namedInClaude(t)
	if !slices.Contains(names, "default") || !slices.Contains(named, "claude-opus-4-8") {
		t.Fatalf("it offers %v, and names %v", names, named)
	}
	const each = `"input_tokens":1000,"cache_read_input_tokens":20000,"cache_creation_input_tokens":7000,` +
		`"cache_creation":{"ephemeral_5m_input_tokens":3000,"ephemeral_1h_input_tokens":4000},"output_tokens":500`
	const long = `{"input_tokens":300000,"cache_read_input_tokens":100000,"output_tokens":500}`
	for _, name := range append(names, named...) {
		standard, calls := c.turn(name, `{`+each+`}`)
		c.wantCost(standard, calls)
		c.wantCost(c.turn(name, `{`+each+`,"inference_geo":"us"}`))
		// Claude Code charges the standard price for a model that has no fast service.
		if fast, calls := c.turn(name, `{`+each+`,"speed":"fast"}`); fast > 1.01*standard {
			c.wantCost(fast, calls)
		}
		c.wantCost(c.turn(name, long))
		// The next model's context may be smaller than the long call.
		c.spent = c.prompt("/clear").Get("total_cost_usd").Float()
	}
}

func (c *claudeCode) wantCost(dollars float64, calls []model.Call) {
	c.Helper()
	call := calls[len(calls)-1]
	got, known := usage.Prices{}.Cost(model.Settings{Provider: model.Anthropic}, call)
	if !known || math.Abs(got.Dollars()-dollars) > 2e-6 {
		c.Errorf("%s, %+v, %d tokens: $%f, known: %t; Claude Code says $%f",
			call.Model, call.Terms, call.Tokens.Total(), got.Dollars(), known, dollars)
	}
}

func TestLIFE5TheModelsThatClaudeCodeFallsBackToHavePrices(t *testing.T) {
	t.Parallel()
	_, calls := startClaude(t).turn("default", "decline")
	for _, call := range calls {
		wantPrice(t, model.Anthropic, call)
	}
	if calls[0].Model == calls[len(calls)-1].Model {
		t.Errorf("it did not fall back: %+v", calls)
	}
}

func wantPrice(t *testing.T, provider model.Provider, c model.Call) {
	t.Helper()
	if _, known := (usage.Prices{}).Cost(model.Settings{Provider: provider}, c); !known {
		t.Errorf("%s has no price for %+v", c.Model, c.Terms)
	}
}

func TestLIFE5EveryModelAndServiceOfCodexHasAPrice(t *testing.T) {
	t.Parallel()
	program := runtimetest.Program(t, codex.Release)
	command := sandbox.Command{Program: program, Args: []string{"debug", "models", "--bundled"}}
	models := gjson.Get(newLab(t).output(command), "models").Array()
	if len(models) == 0 {
		t.Fatal("Codex lists no models")
	}
	services := map[string]model.Service{"priority": model.Fast, "ultrafast": model.Ultrafast, "flex": model.Flex}
	for _, m := range models {
		name := m.Get("slug").Str
		wantPrice(t, model.OpenAI, model.Call{Model: name})
		for _, tier := range m.Get("service_tiers.#.id").Array() {
			service, ok := services[tier.Str]
			if !ok {
				t.Errorf("%s has the service %s, which the gateway does not know", name, tier)
			}
			wantPrice(t, model.OpenAI, model.Call{Model: name, Terms: model.Terms{Service: service}})
		}
	}
}

// Parley runs opencode on Anthropic's API, so each of those models needs a price. Its table checks OpenAI's too.
func TestLIFE5PricesAgreeWithTheTableInOpenCode(t *testing.T) {
	t.Parallel()
	program := runtimetest.Program(t, acp.OpenCodeRelease)
	// The list goes through a file, because opencode exits without waiting for a full pipe.
	listing := newLab(t, filepath.Dir(program)).output(sandbox.Command{
		Program: "/bin/sh",
		Inside:  true,
		Args:    []string{"-c", `"$0" models --verbose > listing && cat listing`, program},
		Env: []string{
			"ANTHROPIC_API_KEY=" + token, "OPENAI_API_KEY=" + token, "OPENCODE_PURE=1",
			"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			`OPENCODE_CONFIG_CONTENT={"enabled_providers":["anthropic","openai"],"autoupdate":false}`,
		},
	})
	compared := map[model.Provider]int{}
	for _, text := range regexp.MustCompile(`(?ms)^\{$.*?^\}$`).FindAllString(listing, -1) {
		m := gjson.Parse(text)
		provider := model.Provider(m.Get("providerID").Str)
		call := model.Call{Model: m.Get("api.id").Str}
		for _, service := range []model.Service{model.Fast, model.Ultrafast, model.Flex} {
			if strings.HasSuffix(m.Get("id").Str, "-"+string(service)) {
				call.Terms.Service = service
			}
		}
		_, known := usage.Prices{}.Cost(model.Settings{Provider: provider}, call)
		if !known && provider == model.OpenAI {
			continue
		}
		compared[provider]++
		wantRates(t, provider, call, 1000, m.Get("cost"))
		if call.Terms.Service != model.Standard {
			continue
		}
		for _, tier := range m.Get("cost.tiers").Array() {
			threshold := tier.Get("tier.size").Int()
			wantRates(t, provider, call, threshold, m.Get("cost"))
			wantRates(t, provider, call, threshold+1, tier)
		}
	}
	if compared[model.Anthropic] < 10 || compared[model.OpenAI] < 10 {
		t.Errorf("only %v were compared, of %.500s", compared, listing)
	}
}

// wantRates checks a call with so many input tokens against one of opencode's sets of rates.
func wantRates(t *testing.T, provider model.Provider, c model.Call, input int64, rates gjson.Result) {
	t.Helper()
	c.Tokens = event.Tokens{Output: 70}
	if rates.Get("cache.read").Float() > 0 {
		c.Tokens.CacheRead = 500
	}
	if rates.Get("cache.write").Float() > 0 {
		c.Tokens.CacheWrite = 300
	}
	c.Tokens.Input = input - c.Tokens.CacheRead - c.Tokens.CacheWrite
	want := float64(c.Tokens.Input)*rates.Get("input").Float() + 70*rates.Get("output").Float() +
		500*rates.Get("cache.read").Float() + 300*rates.Get("cache.write").Float()
	got, known := usage.Prices{}.Cost(model.Settings{Provider: provider}, c)
	if !known || math.Abs(float64(got)-want) > 1 {
		t.Errorf("%s, %+v, %+v: %d, known: %t; opencode says %.0f", c.Model, c.Terms, c.Tokens, got, known, want)
	}
}
