package runtimetest

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"parley/internal/domain/event"
	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/test/providertest"
	"parley/test/scripted"
)

// Via is a way to a model.
type Via struct {
	Kind model.Kind
	// Model is the agent's. Adjust changes the stand-in's settings.
	Model  string
	Adjust func(*model.Settings)
	// Command is the order to run "echo it works", if that is not the usual one.
	Command string
}

// ledger holds what was metered.
type ledger struct {
	mu    sync.Mutex
	calls []model.Call
}

func (l *ledger) add(c model.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, c)
}

func (l *ledger) all() []model.Call {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.calls)
}

// goVia puts a stand-in between the gateway and the scripted model.
func (r *rig) goVia(via Via) (*providertest.Provider, *ledger) {
	provider := providertest.New(r.T, via.Kind, r.model)
	settings := provider.Settings()
	if via.Adjust != nil {
		via.Adjust(&settings)
	}
	var metered ledger
	grant := openGrant(model.NewLogin(settings))
	grant.Meter = metered.add
	r.Cleanup(r.gateway.GrantModel(grant))
	r.spec.Provider = settings.Mode()
	r.spec.Model = via.Model
	return provider, &metered
}

// Speaks runs a turn with a tool call by way of a strict stand-in, and checks that each call was metered. It returns
// the calls as the provider got them, and as the meter did.
func Speaks(t *testing.T, program runtime.Runtime, via Via) ([]providertest.Call, []model.Call) {
	r := newRig(t, program, model.Anthropic)
	provider, ledger := r.goVia(via)
	r.start()
	if via.Command == "" {
		via.Command = "{{run echo it works}}"
	}
	r.want("{{think Which command?}} "+via.Command, "Output: it works")
	metered := ledger.all()
	if len(metered) != 2 || len(provider.Calls()) != 2 {
		t.Fatalf("the provider had %d calls, and the meter %+v", len(provider.Calls()), metered)
	}
	for _, c := range metered {
		if c.Status != http.StatusOK || c.Tokens != (event.Tokens{Input: 100, CacheRead: 40, Output: 20}) {
			t.Errorf("metered %+v", c)
		}
	}
	return provider.Calls(), metered
}

// CompactsAtTheProvider checks that Codex has the provider compact its history, that the call is metered, and that
// the instructions outlast it.
func CompactsAtTheProvider(t *testing.T, program runtime.Runtime, kind model.Kind) {
	var m fillingModel
	r := newScriptedRig(t, program, model.OpenAI, func(c *scripted.Call) {
		if strings.Contains(c.Body, `"type":"compaction_trigger"`) {
			c.Compact()
			return
		}
		m.answer(c)
	})
	provider, ledger := r.goVia(Via{Kind: kind})
	// The stand-in is not at OpenAI's own address.
	r.spec.Provider.Compacts = true
	r.start()
	m.full.Store(true)
	r.want("Hello.", "Noted.")
	r.want("Go on.", "Noted.")
	for _, kept := range []string{`"type":"compaction"`, "Standing order alpha."} {
		if !strings.Contains(r.lastRequest().Body, kept) {
			t.Errorf("the last request lacks %s", kept)
		}
	}
	metered := ledger.all()
	if len(provider.Calls()) != 3 || len(metered) != 3 || metered[1].Tokens.Output != 20 {
		t.Errorf("the provider had %d calls, and the meter %+v", len(provider.Calls()), metered)
	}
}
