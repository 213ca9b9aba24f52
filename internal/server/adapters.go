package server

import (
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"parley/internal/chat"
	"parley/internal/config"
	"parley/internal/runtime"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/internal/runtime/pinned"
	"parley/internal/surface"
	"parley/internal/surface/slack"
)

// Program is a runtime that Parley can install and drive.
type Program struct {
	pinned.Release
	adapt func(path string) runtime.Runtime
}

// Programs lists them all.
var Programs = []Program{{claude.Release, claude.New}, {codex.Release, codex.New}}

// RuntimesDir is where the pinned programs are kept below a folder.
func RuntimesDir(dir string) string { return filepath.Join(dir, "runtimes") }

func findRuntimes(cfg *config.Config) map[string]runtime.Runtime {
	found := map[string]runtime.Runtime{}
	for _, p := range Programs {
		if path := p.find(cfg); path != "" {
			if path, err := filepath.EvalSymlinks(path); err == nil {
				found[p.Name] = p.adapt(path)
			}
		}
	}
	return found
}

// find prefers the configured path, then a pinned copy in the data folder or beside this binary, then PATH.
func (p Program) find(cfg *config.Config) string {
	if path, ok := cfg.Programs[p.Name]; ok {
		return path
	}
	if path := p.Pinned(cfg.DataDir); path != "" {
		return path
	}
	if path, err := exec.LookPath(p.Name); err == nil {
		return path
	}
	return ""
}

// Pinned returns the path of the pinned copy, or "" if there is none.
func (p Program) Pinned(dataDir string) string {
	self, _ := os.Executable()
	for _, dir := range []string{dataDir, filepath.Dir(self)} {
		if path, ok := p.Find(RuntimesDir(dir)); ok {
			return path
		}
	}
	return ""
}

// SlackApp makes no call.
func SlackApp(s config.Slack, transport http.RoundTripper, log *slog.Logger) *slack.App {
	return slack.New(slack.Options{
		BotToken: s.BotToken, AppToken: s.AppToken, SigningSecret: s.SigningSecret, APIURL: s.APIURL,
		Command: s.Command, StopButton: s.StopButton, Transport: transport, Log: log,
	})
}

func apps(cfg *config.Config, transport http.RoundTripper, log *slog.Logger) surface.Apps {
	all := surface.Apps{}
	for _, a := range cfg.Agents {
		if s := a.Slack; s != nil {
			id := chat.AppID(string(slack.Name) + "/" + a.ID)
			all[id] = surface.App{ID: id, Agent: chat.AgentID(a.ID), On: slack.Name, Watch: s.Watch, Surface: SlackApp(*s, transport, log.With("app", id))}
		}
	}
	return all
}
