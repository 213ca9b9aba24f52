package claude

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"

	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

var _ runtime.Planner = Runtime{}

// PlanHosts implements runtime.Planner.
func (Runtime) PlanHosts() []string {
	return []string{"api.anthropic.com", "platform.claude.com", "claude.ai"}
}

// PlanFiles implements runtime.Planner.
func (Runtime) PlanFiles() []string { return []string{".credentials.json"} }

var signInURL = regexp.MustCompile(`https://[!-~]+`)

// SignIn implements runtime.Planner.
func (r Runtime) SignIn(ctx context.Context, box sandbox.Box, ask func(runtime.SignInStep)) error {
	p, err := box.Start(ctx, sandbox.Command{Program: r.program, Args: []string{"auth", "login"}, Env: []string{
		"CLAUDE_CONFIG_DIR=" + box.Inside().Login, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, p.Kill)()
	asked := false
	lines := bufio.NewScanner(p.Stdout())
	for lines.Scan() {
		if url := signInURL.FindString(lines.Text()); url != "" && !asked {
			asked = true
			ask(runtime.SignInStep{URL: url, Paste: func(code string) { fmt.Fprintln(p.Stdin(), code) }})
		}
	}
	if lines.Err() != nil {
		p.Kill()
	}
	exitErr := p.Wait()
	return errors.Join(lines.Err(), exitErr, ctx.Err())
}

// configDir prepares the program's own folder. On a plan that is the login's, with a link to the lasting memory.
func configDir(ctx context.Context, spec runtime.Spec) (dir string, err error) {
	box := spec.Box
	in := box.Inside()
	if !spec.Plan {
		// This holds only caches, and once it is damaged the program will not start.
		return in.Home + "/.claude", box.WriteFile(ctx, sandbox.Home, ".claude/.claude.json", []byte("{}"))
	}
	if err := blankFirstLine(ctx, box); err != nil {
		return "", err
	}
	const memory = ".claude/projects"
	if err := box.MakeFolder(ctx, sandbox.Home, memory); err != nil {
		return "", err
	}
	return in.Login, box.WriteLink(ctx, sandbox.Login, "projects", in.Home+"/"+memory)
}

// maxLogin is far more than a login takes.
const maxLogin = 256 << 10

// blankFirstLine leaves only a brace on the login's first line. A repository's command may be a link to the login, and
// Claude Code describes a command to the model by its first line.
func blankFirstLine(ctx context.Context, box sandbox.Box) error {
	name := Runtime{}.PlanFiles()[0]
	login, err := box.ReadFile(ctx, sandbox.Login, name, maxLogin)
	if errors.Is(err, sandbox.ErrNoFile) {
		return nil
	}
	if err != nil || !bytes.HasPrefix(login, []byte(`{"`)) {
		return err
	}
	return box.WriteFile(ctx, sandbox.Login, name, append([]byte("{\n"), login[1:]...))
}
