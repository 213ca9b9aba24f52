package worker

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/recipe"
	"parley/internal/workspace/sandbox"
)

const (
	// stepFor bounds a checkout, and a setup script.
	stepFor = 20 * time.Minute
	// keptOutput is how much of the end of a script's output is kept.
	keptOutput = 6 << 10
)

// Shell runs a shell with these arguments in the sandbox, and returns the end of its output. All that the shell starts
// ends with it.
func (w *Worker) Shell(ctx context.Context, args ...string) (string, error) {
	var output Tail
	err := w.runShell(ctx, &output, args)
	return output.String(), err
}

// Step is Shell for a part of a tree's preparation, which may be long and has a time limit.
func (w *Worker) Step(ctx context.Context, output io.Writer, args ...string) error {
	running, cancel := context.WithTimeoutCause(ctx, stepFor, fmt.Errorf("it did not end within %s", stepFor))
	defer cancel()
	err := w.runShell(running, output, args)
	if err != nil && running.Err() != nil {
		return context.Cause(running)
	}
	return err
}

func (w *Worker) runShell(ctx context.Context, output io.Writer, args []string) error {
	p, err := w.Box.Start(ctx, sandbox.Command{Program: "/bin/bash", Inside: true, Args: args})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, p.Kill)()
	p.Stdin().Close()
	_, _ = io.Copy(output, p.Stdout()) // Wait says how the shell ended
	return p.Wait()
}

// Tail keeps the end of what is written to it.
type Tail struct {
	kept []byte
	cut  bool
}

func (t *Tail) Write(text []byte) (int, error) {
	t.kept = append(t.kept, text...)
	if over := len(t.kept) - keptOutput; over > 0 {
		t.kept = t.kept[over:]
		t.cut = true
	}
	return len(text), nil
}

// String leaves out a word that has lost its beginning, since the rest of a secret could not be masked.
func (t *Tail) String() string {
	text := string(t.kept)
	if !t.cut {
		return text
	}
	if firstBreak := strings.IndexAny(text, " \n"); firstBreak >= 0 {
		return "…" + text[firstBreak:]
	}
	return "…"
}

// keptStart is how much of the start of its input Ends keeps.
const keptStart = 1536

// Ends keeps the start and the end of what is written to it.
type Ends struct {
	start []byte
	rest  Tail
}

func (e *Ends) Write(text []byte) (int, error) {
	n := min(keptStart-len(e.start), len(text))
	e.start = append(e.start, text[:n]...)
	_, err := e.rest.Write(text[n:])
	return len(text), err
}

// String leaves out the word at each side of a cut, since a part of a secret could not be masked.
func (e *Ends) String() string {
	if !e.rest.cut {
		return string(e.start) + e.rest.String()
	}
	start := e.start[:max(bytes.LastIndexAny(e.start, " \n"), 0)]
	return string(start) + chat.Gap + e.rest.String()
}

// SetVariables gives a recipe's variables and the agent's secrets to the programs that start from now on.
func (w *Worker) SetVariables(env, secrets map[string]string) {
	w.Box.Setenv(recipe.Variables(recipe.Expand(env, w.Box.Inside().Work, w.Box.Getenv), secrets)...)
	w.searchWrapperFirst()
}
