package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"parley/internal/agent"
	"parley/internal/app/client"
	"parley/internal/app/config"
	"parley/internal/gateway/git"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/workspace/base"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
	"parley/internal/workspace/worker"
	"parley/internal/workspace/worktree"
)

// CheckApp tries an app's settings, and describes it.
func CheckApp(ctx context.Context, app agent.App) (string, error) {
	if checker, ok := app.Open(checkEnv).(surface.Checker); ok {
		return checker.Check(ctx, app.Watch)
	}
	return "it only receives, so there is nothing to try", nil
}

func checkRepo(ctx context.Context, a agent.Agent, r git.Repo) error {
	for _, app := range a.Apps {
		if f, ok := app.Open(checkEnv).(surface.Forge); ok && r.Token == "" && f.Hosts(r.URL) {
			r.Token, _ = f.IssueToken(ctx, r.URL, false) // a public repository needs none
			defer func() { _ = f.Revoke(ctx, r.Token) }()
		}
	}
	return git.Check(ctx, r)
}

func checkBlobStore(ctx context.Context, blobs snapshot.BlobStore) error {
	f, err := os.CreateTemp("", "parley-doctor-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	const group = "doctor"
	name := filepath.Base(f.Name())
	if err := f.Close(); err != nil {
		return err
	}
	if err := blobs.Put(ctx, group, name, f.Name()); err != nil {
		return fmt.Errorf("%w; check `snapshots`", err)
	}
	readErr := checkReading(ctx, blobs, group, name)
	deleteErr := blobs.Delete(ctx, group, name)
	return errors.Join(readErr, deleteErr)
}

func checkReading(ctx context.Context, blobs snapshot.BlobStore, group, name string) error {
	stored, err := blobs.Get(ctx, group, name)
	if err != nil {
		return err
	}
	stored.Close()
	_, err = blobs.List(ctx, group)
	return err
}

// surveyFor is how long doctor reads snapshots.
const surveyFor = 10 * time.Second

// CheckTrees names the sleeping conversations whose snapshots are damaged.
func CheckTrees(ctx context.Context, cfg *config.Config) (string, error) {
	db, err := store.Attach(ctx, sqlitePath(cfg), cfg.Database)
	if err != nil {
		return "", err
	}
	defer db.Close()
	blobs, err := openBlobStore(cfg.Snapshots)
	if err != nil {
		return "", err
	}
	trees := worktree.New(worktree.Options{Dir: cfg.DataDir, Store: db, Blobs: blobs, Log: quiet})
	damaged, read, err := trees.Survey(ctx, surveyFor)
	if err != nil {
		return "", err
	}
	bases := base.New(base.Options{Dir: cfg.DataDir, Store: db, Blobs: blobs, Log: quiet})
	if err := checkBases(ctx, bases); err != nil {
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

func checkBases(ctx context.Context, bases *base.Store) error {
	damaged, err := bases.Survey(ctx, surveyFor)
	if err != nil || len(damaged) == 0 {
		return err
	}
	var named []string
	for _, found := range damaged {
		named = append(named, fmt.Sprintf("%s (conversations on it: %d)", found.Base.Group(), found.Conversations))
	}
	return fmt.Errorf("a stored base is damaged: %s; unless a server mends it, put the objects back from a backup",
		strings.Join(named, ", "))
}

func checkStore(ctx context.Context, cfg *config.Config) (string, error) {
	if _, err := client.NewLocal(cfg.DataDir).Users(ctx); err == nil {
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

// checkRuntime starts the program as a turn would, with nothing behind its gateway.
func checkRuntime(ctx context.Context, boxes sandbox.Sandbox, r runtime.Runtime) error {
	if r == nil {
		return errNoRuntime
	}
	start := func(w *worker.Worker) error { return w.Start(ctx, worker.Model{}, runtime.Project{}, "", "") }
	if err := withProgram(ctx, boxes, r, start); err != nil {
		return fmt.Errorf("%w; run `parley runtimes install`, or correct its path", err)
	}
	return nil
}
