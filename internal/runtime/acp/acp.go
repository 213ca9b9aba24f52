// Package acp drives any agent program that speaks the Agent Client Protocol. One process is one conversation.
package acp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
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
		if _, refused := errors.AsType[*stdio.RPCError](err); spec.Memory != "" && s.id == "" && ctx.Err() == nil && (refused || s.ended()) {
			err = fmt.Errorf("%w: %w", runtime.ErrMemoryLost, err)
		}
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *session) ended() bool {
	s.Lock()
	defer s.Unlock()
	return s.Err() != nil
}

func (s *session) open(ctx context.Context, spec runtime.Spec) error {
	hello, err := stdio.Call(ctx, &s.rpc, "initialize", initializeParams{Version: version, Client: implementation{"parley", "1"}})
	if err != nil {
		return err
	}
	if hello.ProtocolVersion != version {
		return fmt.Errorf("it speaks version %d of the protocol, and Parley %d", hello.ProtocolVersion, version)
	}
	can := hello.AgentCapabilities
	params := sessionParams{Session: spec.Memory, Dir: spec.Box.Inside().Work, Servers: []server{}}
	if can.MCPCapabilities.HTTP {
		params.Servers = append(params.Servers, server{"http", "parley", spec.ToolsURL, []header{{"Authorization", "Bearer " + spec.Token}}})
	}
	// A load replays the history, which no turn is there to hear.
	method := "session/load"
	switch {
	case spec.Memory == "":
		method = "session/new"
	case can.SessionCapabilities.Resume != nil:
		method = "session/resume"
	case !can.LoadSession:
		return runtime.ErrMemoryLost
	}
	opened, err := stdio.Call(ctx, &s.rpc, method, params)
	if err != nil {
		return err
	}
	s.Lock()
	if s.id, s.sees = spec.Memory, can.PromptCapabilities.Image; s.id == "" {
		s.id = opened.SessionID
	}
	s.Unlock()
	return s.choose(ctx, spec.Model, opened.ConfigOptions)
}

// choose sets the model, where the program offers that. A choice may have its provider's name before it.
func (s *session) choose(ctx context.Context, model string, options []option) error {
	i := slices.IndexFunc(options, func(o option) bool { return o.Category == "model" })
	if i < 0 || model == "" {
		return nil
	}
	choices := options[i].values()
	if j := slices.IndexFunc(choices, func(c string) bool { return strings.HasSuffix(c, "/"+model) }); j >= 0 && !slices.Contains(choices, model) {
		model = choices[j]
	}
	_, err := stdio.Call(ctx, &s.rpc, "session/set_config_option", optionParams{s.id, options[i].ID, model})
	return err
}
