package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"parley/internal/agent"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/git"
	"parley/internal/lib/live"
	"parley/internal/surface"
	"parley/internal/workspace/snapshot"

	"parley/internal/app/api"
	"parley/internal/app/archive"
	"parley/internal/app/config"
	"parley/internal/gateway/model"
	"parley/internal/lib/secret"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/worker"
	"parley/internal/workspace/worktree"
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
	if err == nil {
		say, err := CheckTrees(ctx, cfg)
		report("trees", say, err)
	}
	boxes, say, err := openSandbox(ctx, cfg, quiet)
	report("sandbox", say, err)

	if shelf, err := openShelf(cfg.Snapshots); shelf != nil || err != nil {
		report("snapshots", "the store takes, gives and deletes an object", cmp.Or(err, checkShelf(ctx, shelf)))
	}

	found := findRuntimes(cfg)
	agents := configuredAgents(cfg, found)
	if len(agents) == 0 {
		report("runtimes", "", checkRuntime(ctx, boxes, nil))
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Runtimes)) {
		if boxes != nil && slices.ContainsFunc(agents, func(a agent.Agent) bool { return a.Runtime == name }) {
			report(name, programPath(cfg, name)+" starts", checkRuntime(ctx, boxes, found[name]))
		}
	}
	for _, p := range slices.Sorted(maps.Keys(cfg.Providers)) {
		if users := slices.DeleteFunc(slices.Clone(agents), func(a agent.Agent) bool { return a.Provider != p }); len(users) > 0 {
			say, err := checkLogin(ctx, cfg.Providers[p].Settings, users)
			report(string(p), say, err)
		}
	}
	for _, s := range cfg.Servers {
		if s.Personal == "" && boxes != nil {
			n, err := newDialer(&worker.Launcher{Dir: cfg.DataDir, Sandbox: boxes, Transport: http.DefaultTransport}, quiet).Check(ctx, connector.Access{Server: s})
			report("mcp/"+s.Name, fmt.Sprintf("it offers %d tools", n), err)
		}
	}
	for _, a := range cfg.Agents {
		for _, app := range a.Apps {
			say, err := CheckApp(ctx, app)
			report(string(app.On)+"/"+string(a.ID), say, err)
		}
		for _, r := range a.Repos {
			report("repos/"+string(a.ID), r.URL+" can be read", checkRepo(ctx, a, r))
		}
	}
	return all
}

var unheard = surface.Env{Transport: http.DefaultTransport, Log: slog.New(slog.DiscardHandler)}

// CheckApp tries an app's settings, and describes it.
func CheckApp(ctx context.Context, app agent.App) (string, error) {
	if checker, ok := app.Open(unheard).(surface.Checker); ok {
		return checker.Check(ctx, app.Watch)
	}
	return "it only receives, so there is nothing to try", nil
}

func checkRepo(ctx context.Context, a agent.Agent, r git.Repo) error {
	for _, app := range a.Apps {
		if f, ok := app.Open(unheard).(surface.Forge); ok && r.Token == "" && f.Hosts(r.URL) {
			r.Token, _ = f.IssueToken(ctx, r.URL, false) // a public one needs none
			defer func() { _ = f.Revoke(ctx, r.Token) }()
		}
	}
	return git.Check(ctx, r)
}

func checkShelf(ctx context.Context, shelf snapshot.BlobStore) error {
	f, err := os.CreateTemp("", "parley-doctor-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	const group = "doctor"
	name := filepath.Base(f.Name())
	if err := errors.Join(f.Close(), shelf.Put(ctx, group, name, f.Name())); err != nil {
		return fmt.Errorf("%w; check `snapshots`", err)
	}
	stored, err := shelf.Get(ctx, group, name)
	if err == nil {
		stored.Close()
		_, err = shelf.List(ctx, group)
	}
	return errors.Join(err, shelf.Delete(ctx, group, name))
}

// surveyFor is how long doctor reads snapshots.
const surveyFor = 10 * time.Second

// CheckTrees names the sleeping conversations whose snapshots are damaged.
func CheckTrees(ctx context.Context, cfg *config.Config) (string, error) {
	db, err := store.Attach(ctx, filepath.Join(cfg.DataDir, archive.Database), cfg.Database)
	if err != nil {
		return "", err
	}
	defer db.Close()
	shelf, err := openShelf(cfg.Snapshots)
	if err != nil {
		return "", err
	}
	trees := worktree.New(worktree.Options{Dir: cfg.DataDir, Store: db, Blobs: shelf, Log: slog.New(slog.DiscardHandler)})
	damaged, read, err := trees.Survey(ctx, surveyFor)
	if err != nil {
		return "", err
	}
	var lost, undoLost []string
	for _, found := range damaged {
		if found.UndoOnly {
			undoLost = append(undoLost, string(found.ConversationID))
		} else {
			lost = append(lost, string(found.ConversationID))
		}
	}
	var note string
	if len(undoLost) > 0 {
		note = "; the snapshot for !undo is damaged in " + strings.Join(undoLost, ", ")
	}
	if len(lost) > 0 {
		return "", fmt.Errorf("the saved working tree is damaged in %s; put the objects back from a backup%s",
			strings.Join(lost, ", "), note)
	}
	return fmt.Sprintf("no sleeping one is known to be damaged, and %d were read just now%s", read, note), nil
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
	launcher := worker.Launcher{
		Dir: dir, Sandbox: boxes, Runtimes: live.Of(map[string]runtime.Runtime{"": r}),
		Disk: disk.NewGuard(dir, disk.SpaceOf(dir), slog.New(slog.DiscardHandler)),
	}
	w, err := launcher.Open(ctx, worker.Spec{})
	if err != nil {
		return err
	}
	if err := errors.Join(w.Start(ctx, "", "", ""), w.Close()); err != nil {
		return fmt.Errorf("%w; run `parley runtimes install`, or correct its path", err)
	}
	return nil
}

func checkLogin(ctx context.Context, login model.Settings, users []agent.Agent) (string, error) {
	fix := fmt.Sprintf("set %s, or providers.%s.api_key", config.KeyVariable(login.Provider), login.Provider)
	if login.APIKey != "" {
		if err := model.Check(ctx, http.DefaultTransport, model.NewLogin(login)); err != nil {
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
