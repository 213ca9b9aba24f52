package compose

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"parley/internal/workspace/sandbox"
)

// commandName begins a message that names a command, after any mentions. A colon stands for a folder.
var commandName = regexp.MustCompile(`^\s*(?:@\S+\s+)*/([\w-]{1,64}(?::[\w-]{1,64}){0,3})(?:\s|$)`)

// maxCommand is the longest command that goes in a prompt.
const maxCommand = 64 << 10

// repoCommands adds the repositories' command that a message names, if it names one. The message stays text.
func repoCommands(ctx context.Context, t Turn, d *Draft, message string) error {
	named := commandName.FindStringSubmatch(message)
	if named == nil || t.Spec.Message().Work.Fork || t.Spec.Message().Sender.Bot {
		return nil
	}
	dirs := []string{"."}
	for _, repo := range t.Repos {
		if !slices.Contains(dirs, repo.Dir) {
			dirs = append(dirs, repo.Dir)
		}
	}
	box := t.Workspace.Worker().Box
	count := 0
	for _, dir := range dirs {
		file, text, err := findCommand(ctx, box, dir, named[1])
		if errors.Is(err, sandbox.ErrNoFile) {
			continue
		}
		if err != nil {
			return err
		}
		d.text.RepoCommand(named[1], path.Join(box.Inside().Work, file), text)
		count++
	}
	if count > 0 {
		d.text.AboutRepoCommands(count)
	}
	return nil
}

// findCommand looks in the folders of both Claude Code and Codex, so that a team's commands work on any runtime.
func findCommand(ctx context.Context, box sandbox.Box, dir, name string) (file, text string, _ error) {
	for _, file := range []string{
		path.Join(dir, ".claude/skills", name, "SKILL.md"),
		path.Join(dir, ".claude/commands", strings.ReplaceAll(name, ":", "/")+".md"),
		path.Join(dir, ".agents/skills", name, "SKILL.md"),
		path.Join(dir, ".codex/skills", name, "SKILL.md"),
	} {
		content, err := box.ReadFile(ctx, sandbox.Work, file, maxCommand+1)
		switch {
		case errors.Is(err, sandbox.ErrNoFile):
			continue
		case len(content) > maxCommand:
			return file, "This is too long to be given here. Read its file.", nil
		}
		return file, strings.ToValidUTF8(strings.TrimPrefix(string(content), "\uFEFF"), "\uFFFD"), err
	}
	return "", "", sandbox.ErrNoFile
}
