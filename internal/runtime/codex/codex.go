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
			if native, _ := filepath.Glob(filepath.Join(packages, "codex-linux-*/vendor/*/bin/codex")); len(native) > 0 {
				return New(native[0])
			}
		}
	}
	// Its tools are separate programs in its package.
	if _, err := os.Stat(filepath.Join(above, "codex-package.json")); err == nil {
		return Runtime{program, above}
	}
	return Runtime{program: program}
}

// Start implements runtime.Runtime.
func (r Runtime) Start(ctx context.Context, spec runtime.Spec) (runtime.Session, error) {
	home, err := prepareHome(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("write config.toml: %w", err)
	}
	connection, err := r.launch(ctx, spec.Box, home, "PARLEY_TOOLS_TOKEN="+spec.Token)
	if err != nil {
		return nil, err
	}
	s := &session{rpc: connection}
	s.Listen(s)
	if err := s.open(ctx, spec); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (r Runtime) launch(ctx context.Context, box sandbox.Box, home string, env ...string) (rpc, error) {
	program, err := stdio.Start(ctx, box, sandbox.Command{Program: r.program, Package: r.pkg, Args: []string{"app-server"}, Env: append(env, "CODEX_HOME="+home)})
	return rpc{Program: program}, err
}

func greet(ctx context.Context, r *rpc) error {
	var hello initializeParams
	hello.ClientInfo.Name, hello.ClientInfo.Version, hello.Capabilities.Experimental = "parley", "1", true
	_, err := stdio.Call(ctx, r, "initialize", hello)
	stdio.Notify(r, "initialized", struct{}{})
	return err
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
	err := greet(ctx, &s.rpc)
	if err == nil && !spec.Plan {
		_, err = stdio.Call(ctx, &s.rpc, "account/login/start", loginParams{"apiKey", spec.Token})
	}
	if err == nil && spec.Model == "" && spec.Memory != "" {
		spec.Model, err = defaultModel(ctx, &s.rpc)
	}
	if err != nil {
		return err
	}

	notes, err := projectNotes(ctx, spec.Box)
	if err != nil {
		return err
	}
	// A memory is the thread's id and a digest of the instructions that it has been given.
	instructions := spec.Instructions + notes
	// A digest of 8 bytes, as storage format 9 has, never matches: its thread may have lost them in a compaction.
	digest := fmt.Sprintf("%.10x", sha256.Sum256([]byte(instructions)))
	thread, given, _ := strings.Cut(spec.Memory, " ")
	params := threadParams{Thread: thread, Dir: spec.Box.Inside().Work, Model: spec.Model, Approvals: "untrusted", Sandbox: "danger-full-access"}
	// A compaction keeps only the instructions that this process was given, so a resume needs them too.
	params.Instructions = instructions
	params.ExcludeTurns = thread != ""
	method := "thread/resume"
	if thread == "" {
		method, given = "thread/start", digest
	}
	opened, err := stdio.Call(ctx, &s.rpc, method, params)
	if _, refused := errors.AsType[*stdio.RPCError](err); refused && thread != "" {
		return fmt.Errorf("%w: %w", runtime.ErrMemoryLost, err)
	}
	if err != nil {
		return err
	}
	s.Lock()
	s.thread, s.model, s.unremembered = opened.Thread.ID, opened.Model, opened.Thread.ID+" "+digest
	s.Unlock()
	if given == digest {
		return nil
	}
	// A resumed thread ignores new instructions until it compacts, unless they come as a message.
	text := "These instructions replace the earlier ones from Parley.\n\n" + instructions
	_, err = stdio.Call(ctx, &s.rpc, "thread/inject_items", telling(s.thread, text))
	return err
}
