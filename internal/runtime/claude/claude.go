// Package claude drives Claude Code over its stream-json protocol. One process is one conversation.
package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/internal/workspace/sandbox"
)

// Name is the runtime's name in the configuration.
const Name = "claude"

// Runtime is an installed Claude Code.
type Runtime struct{ program string }

// New takes the path of the native program, with links resolved.
func New(program string) runtime.Runtime { return Runtime{program} }

const (
	// tools leaves out those that act after the turn, that wait for a terminal, or that run at the provider.
	tools = "Agent,AskUserQuestion,Bash,Edit,Glob,Grep,Monitor,NotebookEdit,Read," +
		"SendMessage,Skill,TaskStop,TodoWrite,ToolSearch,WebFetch,Write"
	// By default Claude Code deletes a memory after 30 days, and asks Anthropic about each host before fetching from it.
	settings = `{"cleanupPeriodDays":36500,"skipWebFetchPreflight":true,` +
		// It would read git's status as it starts, which for a spare is before the tree is the thread's.
		`"includeGitInstructions":false,` +
		// These tell the model that it can make a wish last by changing the program's settings, which are not kept.
		`"skillOverrides":{"update-config":"off","fewer-permission-prompts":"off","keybindings-help":"off",` +
		`"plugin-authoring":"off"},` +
		// Otherwise it would not ask before what it takes to be harmless.
		`"permissions":{"ask":["Bash","Edit","Glob","Grep","Monitor","NotebookEdit","Read","SendMessage",` +
		`"Skill","WebFetch","WebSearch","Write"]}}`
	// mcpConfig takes the URL of Parley's tools, and a timeout in milliseconds.
	mcpConfig = `{"mcpServers":{"parley":{"type":"http","url":%q,"timeout":%d,` +
		`"headers":{"Authorization":"Bearer ${PARLEY_TOOLS_TOKEN}"}}}}`
)

func (r Runtime) command(spec runtime.Spec, configDir string, u *setUp) sandbox.Command {
	in := spec.Box.Inside()
	args := []string{
		"-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose", "--include-partial-messages",
		"--permission-prompt-tool=stdio", "--permission-mode=manual", "--tools=" + tools,
		"--strict-mcp-config", "--settings=" + u.settings(settings), "--system-prompt-snapshot=off",
		"--mcp-config=" + fmt.Sprintf(mcpConfig, spec.ToolsURL, runtime.ToolTimeout.Milliseconds()),
		// Without a model, a resumed session keeps the model that it had.
		"--model=" + cmp.Or(spec.Model, "default"),
	}
	args = append(args, u.args(spec)...)
	if spec.Memory != "" {
		// The last turn may have been paid for by another login.
		args = append(args, "--resume="+spec.Memory, "--allow-account-switch")
	}
	env := []string{
		"CLAUDE_CONFIG_DIR=" + configDir,
		"CLAUDE_CODE_TMPDIR=" + in.Scratch,
		"PARLEY_TOOLS_TOKEN=" + spec.Token,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_DISABLE_CRON=1",
		// The memory is on disk before a turn is reported done.
		"CLAUDE_CODE_EAGER_FLUSH=1",
	}
	env = append(env, longTaskEnv...)
	env = append(env, patienceEnv(spec)...)
	env = append(env, providerEnv(spec)...)
	env = append(env, projectEnv(spec)...)
	return withOptions(sandbox.Command{Program: r.program, Args: args, Env: env}, spec)
}

// Start implements runtime.Runtime.
func (r Runtime) Start(ctx context.Context, spec runtime.Spec) (runtime.Session, error) {
	// Anything else would be taken for a path or a search.
	if spec.Memory != "" && uuid.Validate(spec.Memory) != nil {
		return nil, runtime.ErrMemoryLost
	}
	u, err := newSetUp(ctx, spec)
	if err != nil {
		return nil, err
	}
	dir, err := configDir(ctx, spec)
	if err != nil {
		return nil, err
	}
	program, err := stdio.Start(ctx, spec.Box, r.command(spec, dir, u))
	if err != nil {
		return nil, err
	}
	s := &session{Program: program, ready: make(chan error, 1), box: spec.Box}
	s.setUp = u
	program.Listen(s)
	s.control(initialize)
	refusal, err := stdio.Await(ctx, program, s.ready)
	if refusal != nil && spec.Memory != "" {
		refusal = fmt.Errorf("%w: %w", runtime.ErrMemoryLost, refusal)
	}
	if err := errors.Join(refusal, err); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}
