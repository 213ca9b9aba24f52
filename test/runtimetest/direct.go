package runtimetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

// Terminal is Claude Code or Codex as a person runs it, with its own defaults, in a folder that the person trusts.
type Terminal struct {
	// Program is the pinned install, and Provider says which of the two it is.
	Program  string
	Provider model.Provider
}

// Run gives the program one prompt in a folder of spec.Box, on the model at spec.ModelURL. It has a home of its own.
func (t Terminal) Run(ctx context.Context, spec runtime.Spec, dir, prompt string) error {
	command, settingsFile, settings := t.claude(spec, dir, prompt)
	if t.Provider == model.OpenAI {
		command, settingsFile, settings = t.codex(spec, dir, prompt)
	}
	if err := spec.Box.EmptyFolder(ctx, sandbox.Home, "terminal"); err != nil {
		return err
	}
	if err := spec.Box.WriteFile(ctx, sandbox.Home, "terminal/"+settingsFile, []byte(settings)); err != nil {
		return err
	}
	command.Program = t.Program
	if dir != "." {
		command.Dir = dir
	}
	p, err := spec.Box.Start(ctx, command)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, p.Kill)()
	if output, err := finish(p); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// finish waits for a program that takes no input, and returns its output.
func finish(p sandbox.Process) (string, error) {
	p.Stdin().Close()
	output, readErr := io.ReadAll(p.Stdout())
	waitErr := p.Wait()
	return string(output), errors.Join(readErr, waitErr)
}

func (Terminal) claude(spec runtime.Spec, dir, prompt string) (_ sandbox.Command, settingsFile, settings string) {
	in := spec.Box.Inside()
	settings = fmt.Sprintf(`{"projects":{%q:{"hasTrustDialogAccepted":true}}}`, filepath.Join(in.Work, dir))
	return sandbox.Command{Args: []string{"-p", prompt, "--permission-mode=manual", "--allowedTools=Skill"}, Env: []string{
		"CLAUDE_CONFIG_DIR=" + in.Home + "/terminal",
		"ANTHROPIC_BASE_URL=" + spec.ModelURL,
		"ANTHROPIC_API_KEY=" + spec.Token,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}}, ".claude.json", settings
}

// terminalConfig names the model's address, and switches off only what would reach the vendor's other services.
const terminalConfig = `model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {plugins = false, apps = false, api_key_model_discovery = false}
model_providers.scripted = {name = "scripted", base_url = %q, wire_api = "responses", env_key = "MODEL_KEY"}
projects.%q.trust_level = "trusted"
`

func (t Terminal) codex(spec runtime.Spec, dir, prompt string) (_ sandbox.Command, settingsFile, settings string) {
	in := spec.Box.Inside()
	return sandbox.Command{
		Package: filepath.Dir(filepath.Dir(t.Program)),
		Args: []string{
			"exec", "--skip-git-repo-check", "--sandbox=danger-full-access", "--dangerously-bypass-hook-trust", prompt,
		},
		Env: []string{"CODEX_HOME=" + in.Home + "/terminal", "MODEL_KEY=" + spec.Token},
	}, "config.toml", fmt.Sprintf(terminalConfig, spec.ModelURL, filepath.Join(in.Work, dir))
}
