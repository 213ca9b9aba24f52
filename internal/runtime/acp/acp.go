// Package acp drives any agent program that speaks the Agent Client Protocol. One process is one conversation.
package acp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/internal/workspace/sandbox"
)

// Runtime is an installed program. In its arguments and its environment, each of {model_url}, {token}, {model},
// {work} and {instructions} stands for that. The last is a file's path; a program that is not given it gets
// the instructions at the head of every prompt.
type Runtime struct {
	sandbox.Command
	// Model stands in when an agent names none.
	Model string
	// Files are put in its home folder before each start.
	Files map[string]string
	// Memory is a folder there that a fresh start empties, since the program would not start on a damaged one.
	Memory string
}

var _ runtime.Runtime = Runtime{}

// instructionsFile is in the box's Turn folder, which the agent cannot change.
const instructionsFile = "instructions.md"

func (r Runtime) command(spec runtime.Spec) (cmd sandbox.Command, filed bool) {
	in := spec.Box.Inside()
	fill := strings.NewReplacer("{model_url}", spec.ModelURL, "{token}", spec.Token, "{model}", spec.Model,
		"{work}", in.Work, "{instructions}", filepath.Join(in.Turn, instructionsFile))
	filledIn := func(texts []string) (all []string) {
		for _, text := range texts {
			all, filed = append(all, fill.Replace(text)), filed || strings.Contains(text, "{instructions}")
		}
		return all
	}
	cmd = r.Command
	cmd.Args, cmd.Env = filledIn(cmd.Args), filledIn(cmd.Env)
	return cmd, filed
}

// Start implements runtime.Runtime.
func (r Runtime) Start(ctx context.Context, spec runtime.Spec) (runtime.Session, error) {
	if spec.Model == "" {
		spec.Model = r.Model
	}
	cmd, filed := r.command(spec)
	s := &session{preamble: spec.Instructions}
	if filed {
		if err := spec.Box.WriteFile(ctx, sandbox.Turn, instructionsFile, []byte(spec.Instructions)); err != nil {
			return nil, err
		}
		s.preamble = ""
	}
	for name, content := range r.Files {
		if err := spec.Box.WriteFile(ctx, sandbox.Home, name, []byte(content)); err != nil {
			return nil, err
		}
	}
	if r.Memory != "" && spec.Memory == "" {
		if err := spec.Box.EmptyFolder(ctx, sandbox.Home, r.Memory); err != nil {
			return nil, err
		}
	}
	program, err := stdio.Start(ctx, spec.Box, cmd)
	if err != nil {
		return nil, err
	}
	s.rpc = rpc{Program: program, Version: "2.0"}
	s.Listen(s)
	if err := s.open(ctx, spec); err != nil {
		if spec.Memory != "" && ctx.Err() == nil && s.gaveUpOpening(err) {
			err = fmt.Errorf("%w: %w", runtime.ErrMemoryLost, err)
		}
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}
