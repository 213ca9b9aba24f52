package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"parley/internal/agent"
	"parley/internal/app/config"
	"parley/internal/domain/chat"
	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
	"parley/internal/lib/live"
	"parley/internal/people/login"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/worker"
)

// providerCheck calls each provider as the agents that use it would.
type providerCheck struct {
	cfg *config.Config
	// boxes is nil if no sandbox works.
	boxes    sandbox.Sandbox
	runtimes map[string]runtime.Runtime
}

func (d *doctor) checkProviders(
	ctx context.Context, boxes sandbox.Sandbox, runtimes map[string]runtime.Runtime, agents []agent.Agent,
) {
	users := map[model.Provider][]agent.Agent{}
	for _, a := range agents {
		for _, name := range a.Providers() {
			users[name] = append(users[name], a)
		}
	}
	check := providerCheck{cfg: d.cfg, boxes: boxes, runtimes: runtimes}
	for _, name := range slices.Sorted(maps.Keys(users)) {
		say, err := check.provider(ctx, name, users[name])
		d.report(string(name), say, err)
	}
}

func (c providerCheck) provider(ctx context.Context, name model.Provider, users []agent.Agent) (string, error) {
	// A silent provider must not use up the time of the checks after it.
	ctx, cancel := context.WithTimeout(ctx, checkFor)
	defer cancel()
	users = slices.DeleteFunc(users, func(a agent.Agent) bool { return a.Disabled })
	shared := slices.DeleteFunc(slices.Clone(users), func(a agent.Agent) bool { return a.PerPerson })
	settings, hasLogin := c.sharedLogin(ctx, name)
	switch {
	case len(users) == 0:
		return "its agents are switched off", nil
	case !hasLogin && len(shared) > 0:
		return "", fmt.Errorf("there is no key for %s; %s", handles(shared), keyFix(name))
	case settings.APIKey == "" && settings.Bearer == "" && len(shared) == 0:
		return "each person connects their own login", nil
	}
	var answered []string
	for _, wanted := range c.models(ctx, settings.Mode(), users) {
		got, err := model.Check(ctx, http.DefaultTransport, model.NewLogin(settings), wanted)
		if err != nil {
			return "", withFix(err, name)
		}
		answered = append(answered, got+c.priceNote(settings, got))
	}
	return "a call was answered by " + strings.Join(answered, ", and by "), nil
}

// sharedLogin has the key that was entered in the console, where the configuration has none.
func (c providerCheck) sharedLogin(ctx context.Context, name model.Provider) (_ model.Settings, found bool) {
	configured := c.cfg.Providers[name]
	db, err := store.Attach(ctx, sqlitePath(c.cfg), c.cfg.Database)
	if err != nil {
		// That is a finding of its own.
		return configured.Settings, configured.HasLogin()
	}
	defer db.Close()
	sealer, err := openSealer(c.cfg)
	if err != nil {
		return configured.Settings, configured.HasLogin()
	}
	logins := login.New(login.Options{Sealer: sealer, Vendors: live.Of(vendors(c.cfg)), Log: quiet})
	defer logins.Close()
	payer, err := logins.PayerFor(ctx, db.Queries, agent.Agent{Provider: name}, chat.Inbound{Sender: chat.Platform})
	if err != nil {
		return configured.Settings, configured.HasLogin()
	}
	return payer.Settings, true
}

func (c providerCheck) priceNote(settings model.Settings, name string) string {
	if _, known := c.cfg.Prices.Cost(settings, model.Call{Model: name}); known {
		return ""
	}
	return " (it has no price, so budgets count it at the highest; add it to `prices`)"
}

func handles(agents []agent.Agent) string {
	var names []string
	for _, a := range agents {
		names = append(names, a.Handle)
	}
	return strings.Join(names, ", ")
}

func keyFix(name model.Provider) string {
	if variable := config.KeyVariable(name); variable != "" {
		return fmt.Sprintf("set %s, or providers.%s.api_key", variable, name)
	}
	return fmt.Sprintf("set providers.%s.api_key", name)
}

func withFix(err error, name model.Provider) error {
	failed, ok := errors.AsType[*model.CheckError](err)
	switch {
	case !ok, errors.Is(failed.Err, model.ErrSignIn):
		return err
	case failed.Cause == fault.BadKey:
		return fmt.Errorf("%w; check base_url, or %s", err, keyFix(name))
	case failed.Cause.Passes() && failed.Err == nil:
		return fmt.Errorf("%w; try again later", err)
	case failed.KeyWorks():
		return fmt.Errorf("%w; correct the agent's `model`, or name it in providers.%s.models", err, name)
	case failed.Cause == fault.Forbidden, failed.Cause == fault.NoCredit:
		return fmt.Errorf("%w; see to that with the provider", err)
	default:
		return fmt.Errorf("%w; check providers.%s", err, name)
	}
}

// models lists the models that agents call, each once.
func (c providerCheck) models(ctx context.Context, mode model.Mode, agents []agent.Agent) (names []string) {
	type choice struct{ runtime, model string }
	asked := map[choice]bool{}
	for _, a := range agents {
		if asked[choice{a.Runtime, a.Model}] {
			continue
		}
		asked[choice{a.Runtime, a.Model}] = true
		name, err := c.askProgram(ctx, a, mode)
		if err != nil {
			// A program that does not start is a finding of its own.
			name = a.Model
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// askProgram sees which model an agent's program calls, since only the program knows its default and what a name such
// as opus stands for. The call goes nowhere.
func (c providerCheck) askProgram(ctx context.Context, a agent.Agent, mode model.Mode) (name string, _ error) {
	if c.boxes == nil || c.runtimes[a.Runtime] == nil {
		return "", errNoRuntime
	}
	// After a refusal the program may try other models, so only the first call counts.
	var first atomic.Pointer[string]
	nowhere := model.Settings{
		Kind: mode.Kind, Region: mode.Region, Mantle: mode.Mantle, Project: "none",
		BaseURL: "http://nowhere.invalid", Bearer: "none",
	}
	grant := worker.Grant{Refused: func(string) {}, Model: &model.Grant{
		Login: model.NewLogin(nowhere),
		Admit: func(context.Context) error { return nil },
		Meter: func(call model.Call) { first.CompareAndSwap(nil, &call.Model) },
	}}
	err := withProgram(ctx, c.boxes, c.runtimes[a.Runtime], func(w *worker.Worker) error {
		defer w.Grant(grant)()
		if err := w.Start(ctx, worker.Model{Name: a.Model, Provider: mode}, runtime.Project{}, "", ""); err != nil {
			return err
		}
		return runOneTurn(ctx, w.Session)
	})
	if called := first.Load(); called != nil && *called != "" {
		return *called, nil
	}
	return "", errors.Join(errors.New("the program called no model"), err)
}

func runOneTurn(ctx context.Context, session runtime.Session) error {
	if err := session.Prompt(ctx, runtime.Prompt{Text: "Hello."}); err != nil {
		return err
	}
	for {
		select {
		case e, open := <-session.Events():
			if _, done := e.(runtime.Done); done || !open {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// withProgram lends out a worker for a runtime, in a folder of its own. Its model calls are all refused.
func withProgram(ctx context.Context, boxes sandbox.Sandbox, r runtime.Runtime, use func(*worker.Worker) error) error {
	dir, err := os.MkdirTemp("", "parley-doctor-")
	if err != nil {
		return err
	}
	defer func() { _ = sandbox.Erase(dir) }()
	launcher := worker.Launcher{
		Dir: dir, Sandbox: boxes, Runtimes: live.Of(map[string]runtime.Runtime{"": r}),
		Disk: disk.NewGuard(dir, disk.SpaceOf(dir), quiet), Transport: refusingTransport{},
	}
	w, err := launcher.OpenSpare(ctx, worker.Spec{}, "")
	if err != nil {
		return err
	}
	useErr := use(w)
	return errors.Join(useErr, w.Close())
}

// refusingTransport sends nothing, and answers in a way that no program retries.
type refusingTransport struct{}

func (refusingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		r.Body.Close()
	}
	const refusal = `{"type":"error","error":{"type":"invalid_request_error","message":"This is only a check."}}`
	return &http.Response{
		StatusCode: http.StatusBadRequest, Request: r, Body: io.NopCloser(strings.NewReader(refusal)),
		Header: http.Header{"Content-Type": {"application/json"}, "X-Should-Retry": {"false"}},
	}, nil
}
