// Package acp drives any agent program that speaks the Agent Client Protocol. One process is one conversation.
package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/internal/workspace/sandbox"
)

// Runtime is an installed program. Its arguments and its environment can hold the placeholders {model_url}, {token},
// {model}, {work} and {instructions}. The last is a file's path; a program that is not given that path gets the
// instructions at the head of every prompt.
type Runtime struct {
	sandbox.Command
	// Models has, for a kind of provider, the model that stands in when an agent names none.
	Models map[model.Kind]string
	// placeholders gives more of them, each followed by its value.
	placeholders func(model.Mode) []string
	// settings are the folders in its home from which it takes settings. An agent can write there, so they are removed
	// before each start.
	settings []string
	// obeysItsFolder is true if nothing keeps it from taking plugins and instructions from the folder that it works in.
	obeysItsFolder bool
	// preload is a script that it runs before its own code, from the path {preload}.
	preload string
	// Files are put in its home folder before each start.
	Files map[string]string
	// Memory is a folder in its home. A fresh start empties it, since the program would not start if it were damaged.
	Memory string
}

var _ runtime.Runtime = Runtime{}

// These files are in the box's Turn folder, which the agent cannot change.
const (
	instructionsFile = "instructions.md"
	preloadFile      = "preload.cjs"
)

// command fills in the placeholders.
func (r Runtime) command(spec runtime.Spec) sandbox.Command {
	in := spec.Box.Inside()
	pairs := []string{
		"{model_url}", spec.ModelURL,
		"{token}", spec.Token,
		"{model}", spec.Model,
		"{work}", in.Work,
		"{notes}", filepath.Join(in.Turn, notesFile),
		"{instructions}", filepath.Join(in.Turn, instructionsFile),
		"{preload}", filepath.Join(in.Turn, preloadFile),
	}
	if r.placeholders != nil {
		pairs = append(pairs, r.placeholders(spec.Provider)...)
	}
	placeholders := strings.NewReplacer(pairs...)
	fill := func(texts []string) (filled []string) {
		for _, text := range texts {
			filled = append(filled, placeholders.Replace(text))
		}
		return filled
	}
	cmd := r.Command
	cmd.Args = fill(r.Args)
	cmd.Env = fill(r.Env)
	return cmd
}

func (r Runtime) takesInstructionsFile() bool {
	return slices.ContainsFunc(slices.Concat(r.Args, r.Env), func(text string) bool {
		return strings.Contains(text, "{instructions}")
	})
}

// prepare puts the files in the box that the program needs at its start.
func (r Runtime) prepare(ctx context.Context, spec runtime.Spec) error {
	if r.takesInstructionsFile() {
		if err := spec.Box.WriteFile(ctx, sandbox.Turn, instructionsFile, []byte(spec.Instructions)); err != nil {
			return err
		}
	}
	if r.preload != "" {
		if err := spec.Box.WriteFile(ctx, sandbox.Turn, preloadFile, []byte(r.preload)); err != nil {
			return err
		}
	}
	for _, folder := range r.settings {
		if err := spec.Box.Remove(ctx, sandbox.Home, folder); err != nil {
			return err
		}
	}
	for name, content := range r.Files {
		if err := spec.Box.WriteFile(ctx, sandbox.Home, name, []byte(content)); err != nil {
			return err
		}
	}
	if r.Memory != "" && spec.Memory == "" {
		return spec.Box.EmptyFolder(ctx, sandbox.Home, r.Memory)
	}
	return nil
}

// Start implements runtime.Runtime.
func (r Runtime) Start(ctx context.Context, spec runtime.Spec) (runtime.Session, error) {
	spec.Provider.Kind = cmp.Or(spec.Provider.Kind, model.KindAnthropic)
	if spec.Model == "" {
		spec.Model = r.Models[spec.Provider.Kind]
	}
	folder := spec.Box.Inside().Work
	// A session stays in the folder in which it began, since opencode does not answer in another.
	id, away := strings.CutSuffix(spec.Memory, awayMark)
	if id == "" {
		away = r.obeysItsFolder && spec.Project.Untrusted
	}
	spec.Memory = id
	if away {
		spec.Instructions += fmt.Sprintf(awayFromTree, folder)
		folder = filepath.Join(spec.Box.Inside().Turn, awayFolder)
		if err := spec.Box.MakeFolder(ctx, sandbox.Turn, awayFolder); err != nil {
			return nil, err
		}
	}
	if err := r.prepare(ctx, spec); err != nil {
		return nil, err
	}
	kept := &notes{box: spec.Box, untrusted: spec.Project.Untrusted}
	if err := kept.write(ctx, spec.Project.Dirs); err != nil {
		return nil, err
	}
	program, err := stdio.Start(ctx, spec.Box, r.command(spec))
	if err != nil {
		return nil, err
	}
	s := &session{rpc: rpc{Program: program, Version: "2.0"}, box: spec.Box}
	if !r.takesInstructionsFile() {
		s.preamble = spec.Instructions
	}
	s.notes = kept
	if away {
		s.mark = awayMark
	}
	s.Listen(s)
	if err := s.open(ctx, spec, folder); err != nil {
		if spec.Memory != "" && ctx.Err() == nil && s.gaveUpOpening(err) {
			err = fmt.Errorf("%w: %w", runtime.ErrMemoryLost, err)
		}
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}
