package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"parley/internal/gateway/model"
	"parley/test/providertest"
	"parley/test/scripted"
)

// cloudRig gives the agent one provider, which is a stand-in. A cloud has no key, and signs in by its SDK's chain.
func cloudRig(t *testing.T, runtime string, kind model.Kind, s setUp) (*rig, *providertest.Provider) {
	var provider *providertest.Provider
	s.agent += "\n    provider: cloud"
	s.prepare = func(r *rig) {
		provider = providertest.New(t, kind, r.model)
		r.addProvider("cloud", provider)
	}
	return newRig(t, runtime, s), provider
}

func TestCLOUD1CLOUD2CLOUD8ATurnOnACloudHasItsCostAndItsStepLimit(t *testing.T) {
	t.Parallel()
	script := func(c *scripted.Call) {
		c.Report(`{"input_tokens":10000,"output_tokens":3000,"total_tokens":13000,` +
			`"prompt_tokens":10000,"completion_tokens":3000}`)
		c.Shell("env; cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' ' '")
	}
	for _, want := range []struct {
		kind                 model.Kind
		runtime, model, cost string
	}{
		// Two calls at $4 and $20 a million cost $0.20, and a tenth more in one region.
		{model.KindBedrock, "claude", "claude-opus-5-6", "$0.22"},
		{model.KindVertex, "claude", "claude-opus-5-6", "$0.22"},
		{model.KindFoundry, "claude", "claude-opus-5-6", "$0.20"},
		// These are $2 and $10.
		{model.KindAzure, "codex", "gpt-6.1-sol", "$0.10"},
		{model.KindChat, "opencode", "gpt-6.1-sol", "$0.10"},
	} {
		t.Run(string(want.kind), func(t *testing.T) {
			t.Parallel()
			agent := "max_steps: 2\n    model: " + want.model
			r, provider := cloudRig(t, want.runtime, want.kind, setUp{agent: agent, script: script})
			root := r.ask("loop")
			r.wantText(fmt.Sprint(r.settled(root)), "limit of 2 model calls")
			r.wantText(r.answer(root).Footer(), want.model, "⟳ 2", want.cost)
			calls := provider.Calls()
			if len(calls) != 2 || providertest.HasChain(want.kind) != (provider.Issued() == 1) {
				t.Fatalf("the provider had %d calls, and issued %d credentials", len(calls), provider.Issued())
			}
			seen := r.lastCall().From(scripted.Tool)
			r.wantText(seen, "PATH=")
			for _, secret := range []string{providertest.Secret, providertest.Key, provider.URL, "service-account"} {
				if strings.Contains(seen+r.server.Log(), secret) {
					t.Errorf("the sandbox or the log has %q", secret)
				}
			}
		})
	}
}

// addProvider puts a stand-in in the configuration, before the server starts.
func (r *rig) addProvider(name string, p *providertest.Provider) {
	config, err := os.ReadFile(r.server.Config())
	r.must(err)
	added := strings.Replace(string(config), "providers:\n", "providers:\n  "+name+": "+p.YAML()+"\n", 1)
	r.must(os.WriteFile(r.server.Config(), []byte(added), 0o644))
	r.server.Env = append(r.server.Env, p.Env()...)
}
