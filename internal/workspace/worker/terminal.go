package worker

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"parley/internal/gateway/git"
	"parley/internal/lib/secret"
	"parley/internal/workspace/sandbox"
)

// Typist is the person at a terminal, as their commits name them.
type Typist struct{ Name, Email string }

// shellScript starts bash with a short prompt, which the settings that `setup` has left may replace.
const shellScript = `echo 'PS1="\[\e[1;34m\]\w\[\e[m\] \$ "; [ ! -r ~/.bashrc ] || . ~/.bashrc' > "$TMPDIR/.bashrc"
exec /bin/bash --rcfile "$TMPDIR/.bashrc"`

// StartTerminal gives a person a shell. It has neither the worker's token nor the agent's secrets, so of the gateway it
// can use only the proxy.
func (w *Worker) StartTerminal(ctx context.Context, by Typist, size sandbox.Size) (sandbox.Terminal, error) {
	if w.OnPlan() {
		return nil, sandbox.ErrNoTerminal
	}
	// The wrapper needs the token, and would make the turn's speaker the author of each commit.
	wrapper := path.Join(w.Box.Inside().Turn, wrapperFolder)
	search := slices.DeleteFunc(strings.Split(w.Box.Getenv("PATH"), ":"), func(dir string) bool { return dir == wrapper })
	env := append(git.OfflineEnvironment(),
		"PATH="+strings.Join(search, ":"), "TERM=xterm-256color", "COLORTERM=truecolor",
		"GIT_AUTHOR_NAME="+by.Name, "GIT_AUTHOR_EMAIL="+by.Email,
		"GIT_COMMITTER_NAME="+by.Name, "GIT_COMMITTER_EMAIL="+by.Email,
	)
	return w.Box.StartTerminal(ctx, sandbox.Guest{
		Program: "/bin/bash", Args: []string{"-c", shellScript}, Omit: w.isAgentsOwn, Env: env, Size: size,
	})
}

// isAgentsOwn also finds a secret or the token in a recipe's variable that was made from one.
func (w *Worker) isAgentsOwn(name, value string) bool {
	_, isSecret := w.secrets[name]
	masker := secret.NewMasker(slices.Collect(maps.Values(w.secrets))...).With(w.Token)
	return isSecret || strings.HasPrefix(name, "GIT_CONFIG_") || masker.Mask(value) != value
}
