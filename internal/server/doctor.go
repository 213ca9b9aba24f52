package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"parley/internal/api"
	"parley/internal/config"
	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/sandbox"
	"parley/internal/secret"
	"parley/internal/worker"
)

// Finding is the result of one check.
type Finding struct {
	Check string `json:"check"`
	OK    bool   `json:"ok"`
	// Say is what was found, or the cause and the fix.
	Say string `json:"say"`
}

// checkFor bounds all the checks together.
const checkFor = time.Minute

// Doctor tries all that a server with this configuration needs. It can run beside one.
func Doctor(ctx context.Context, cfg *config.Config) (all []Finding) {
	ctx, cancel := context.WithTimeout(ctx, checkFor)
	defer cancel()
	masker, quiet := secret.NewMasker(cfg.Secrets()...), slog.New(slog.DiscardHandler)
	report := func(check, say string, err error) {
		if err != nil {
			say = err.Error()
		}
		all = append(all, Finding{check, err == nil, masker.Mask(say)})
	}

	say, err := checkStore(ctx, cfg)
	report("data", say, err)
	boxes, err := openSandbox(ctx, cfg, quiet)
	report("sandbox", map[bool]string{false: "bubblewrap works", true: "none, as configured"}[cfg.Unconfined], err)

	found := findRuntimes(cfg)
	for _, p := range Programs {
		users := usersOf(cfg, p.Name)
		if len(users) == 0 {
			continue
		}
		if boxes != nil {
			report(p.Name, p.find(cfg)+" starts", checkRuntime(ctx, boxes, found[p.Name]))
		}
		say, err := checkLogin(ctx, cfg.Providers[config.ProviderOf[p.Name]].Login, users)
		report(string(config.ProviderOf[p.Name]), say, err)
	}
	for _, a := range cfg.Agents {
		if a.Slack != nil {
			say, err := SlackApp(*a.Slack, http.DefaultTransport, quiet).Check(ctx, a.Slack.Watch)
			report("slack/"+a.ID, say, err)
		}
	}
	return all
}

func usersOf(cfg *config.Config, runtime string) (users []config.Agent) {
	if len(cfg.Agents) == 0 {
		return []config.Agent{config.DefaultAgent(runtime, runtime)}
	}
	for _, a := range cfg.Agents {
		if a.Runtime == runtime {
			users = append(users, a)
		}
	}
	return users
}

func checkStore(ctx context.Context, cfg *config.Config) (string, error) {
	if _, err := api.NewClient(cfg.DataDir).Users(ctx); err == nil {
		return "a server is running on " + cfg.DataDir, nil
	}
	lock, err := lockFolder(cfg.DataDir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	db, err := openStore(ctx, cfg)
	if err != nil {
		return "", err
	}
	return "the database opens, and no server is running on " + cfg.DataDir, db.Close()
}

// checkRuntime starts the program as a turn would, with nothing behind its door.
func checkRuntime(ctx context.Context, boxes sandbox.Sandbox, r runtime.Runtime) error {
	if r == nil {
		return errors.New("it is not installed; run `parley runtimes install`")
	}
	dir, err := os.MkdirTemp("", "parley-doctor-")
	if err != nil {
		return err
	}
	defer func() { _ = sandbox.Erase(dir) }()
	launcher := worker.Launcher{Dir: dir, Sandbox: boxes, Runtimes: map[string]runtime.Runtime{"": r}}
	w, err := launcher.Launch(ctx, worker.Spec{Instructions: func(sandbox.Folders) string { return "" }})
	if err != nil {
		return fmt.Errorf("%w; run `parley runtimes install`, or correct its path", err)
	}
	return w.Close()
}

func checkLogin(ctx context.Context, login model.Login, users []config.Agent) (string, error) {
	fix := fmt.Sprintf("set %s, or providers.%s.api_key", config.KeyVariable(login.Provider), login.Provider)
	if login.APIKey != "" {
		if err := model.Check(ctx, http.DefaultTransport, login); err != nil {
			return "", fmt.Errorf("%w; check base_url, or %s", err, fix)
		}
		return "the shared key is accepted", nil
	}
	var unpaid []string
	for _, a := range users {
		if !a.PerPerson {
			unpaid = append(unpaid, a.Handle)
		}
	}
	if len(unpaid) > 0 {
		return "", fmt.Errorf("there is no key for %s; %s", strings.Join(unpaid, ", "), fix)
	}
	return "each person connects their own login", nil
}
