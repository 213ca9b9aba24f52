// Package codex drives Codex through its app-server. One process holds one conversation, since a login is per process.
package codex

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/internal/workspace/sandbox"
)

// Name is the runtime's name in the configuration.
const Name = "codex"

// Runtime is an installed Codex.
type Runtime struct{ program, pkg string }

// New takes the path of the native program, or of npm's launcher for it, with links resolved.
func New(program string) runtime.Runtime {
	above := filepath.Dir(filepath.Dir(program))
	if filepath.Ext(program) == ".js" {
		for _, packages := range []string{filepath.Join(above, "node_modules/@openai"), filepath.Dir(above)} {
			native, _ := filepath.Glob(filepath.Join(packages, "codex-linux-*/vendor/*/bin/codex"))
			if len(native) > 0 {
				return New(native[0])
			}
		}
	}
	// Codex's tools are separate programs in its package.
	if _, err := os.Stat(filepath.Join(above, "codex-package.json")); err == nil {
		return Runtime{program: program, pkg: above}
	}
	return Runtime{program: program}
}

// Start implements runtime.Runtime.
func (r Runtime) Start(ctx context.Context, spec runtime.Spec) (runtime.Session, error) {
	u, err := newSetUp(ctx, spec)
	if err != nil {
		return nil, err
	}
	home, err := prepareHome(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("write config.toml: %w", err)
	}
	connection, err := r.launch(ctx, spec.Box, home, "PARLEY_TOOLS_TOKEN="+spec.Token)
	if err != nil {
		return nil, err
	}
	s := &session{rpc: connection}
	s.setUp = u
	s.Listen(s)
	if err := s.open(ctx, spec); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (r Runtime) launch(ctx context.Context, box sandbox.Box, home string, env ...string) (rpc, error) {
	program, err := stdio.Start(ctx, box, sandbox.Command{
		Program: r.program,
		Package: r.pkg,
		Args:    []string{"app-server"},
		Env:     append(env, "CODEX_HOME="+home),
	})
	return rpc{Program: program}, err
}

func greet(ctx context.Context, r *rpc) error {
	var hello initializeParams
	hello.ClientInfo.Name = "parley"
	hello.ClientInfo.Version = "1"
	hello.Capabilities.Experimental = true
	if _, err := stdio.Call(ctx, r, "initialize", hello); err != nil {
		return err
	}
	stdio.Notify(r, "initialized", struct{}{})
	return nil
}

// defaultModel is needed because a resumed thread keeps the model that it had.
func defaultModel(ctx context.Context, r *rpc) (string, error) {
	listed, err := stdio.Call(ctx, r, "model/list", modelsParams{Hidden: true})
	for _, m := range listed.Data {
		if m.IsDefault {
			return m.Model, nil
		}
	}
	return "", err
}

func (s *session) open(ctx context.Context, spec runtime.Spec) error {
	if err := greet(ctx, &s.rpc); err != nil {
		return err
	}
	if !spec.Plan {
		login := loginParams{Type: "apiKey", Key: spec.Token}
		if _, err := stdio.Call(ctx, &s.rpc, "account/login/start", login); err != nil {
			return err
		}
	}
	if spec.Model == "" && spec.Memory != "" {
		model, err := defaultModel(ctx, &s.rpc)
		if err != nil {
			return err
		}
		spec.Model = model
	}
	if _, err := s.LoadProject(ctx, spec.Project.Dirs, false); err != nil {
		return err
	}
	return s.openThread(ctx, spec)
}

// openThread starts a thread, or resumes the one in spec.Memory, and ensures that it has the instructions.
func (s *session) openThread(ctx context.Context, spec runtime.Spec) error {
	// A memory is the thread's id and a digest of the instructions that it has been given.
	instructions := spec.Instructions
	// A digest of 8 bytes, as storage format 9 has, never matches: its thread may have lost them in a compaction.
	digest := fmt.Sprintf("%.10x", sha256.Sum256([]byte(instructions)))
	thread, given, _ := strings.Cut(spec.Memory, " ")
	params := threadParams{
		Thread:    thread,
		Dir:       spec.Box.Inside().Work,
		Model:     spec.Model,
		Approvals: "untrusted",
		Sandbox:   "danger-full-access",
		// A compaction keeps only the instructions that this process was given, so a resume needs them too.
		Instructions: instructions,
		ExcludeTurns: thread != "",
	}
	method := "thread/resume"
	if thread == "" {
		method = "thread/start"
		given = digest
	}
	opened, err := stdio.Call(ctx, &s.rpc, method, projectThreadParams{params, s.setUp.threadConfig()})
	if _, refused := errors.AsType[*stdio.RPCError](err); refused && thread != "" {
		return fmt.Errorf("%w: %w", runtime.ErrMemoryLost, err)
	}
	if err != nil {
		return err
	}
	s.Lock()
	s.thread = opened.Thread.ID
	s.file = historyFile(opened.Thread.Path)
	s.model = opened.Model
	s.unremembered = opened.Thread.ID + " " + digest
	s.Unlock()
	if given == digest {
		return nil
	}
	// A resumed thread ignores new instructions until it compacts, unless they come as a message.
	text := "These instructions replace the earlier ones from Parley.\n\n" + instructions
	_, err = stdio.Call(ctx, &s.rpc, "thread/inject_items", developerMessage(s.thread, text))
	return err
}
