package claude

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"parley/internal/runtime/project"
)

// aboutNamesakes tells the model of the commands and subagents whose file several repositories have, since Claude Code
// lists only one of a name. It is empty if there are none.
func aboutNamesakes(ctx context.Context, tree *project.Tree) string {
	filesByName := map[string][]string{}
	for _, dir := range tree.Dirs {
		for _, folder := range []string{".claude/agents", ".claude/commands"} {
			for _, entry := range tree.List(ctx, path.Join(dir, folder)) {
				name := path.Join(folder, entry)
				filesByName[name] = append(filesByName[name], "`"+tree.Inside(path.Join(dir, name))+"`")
			}
		}
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(filesByName)) {
		if files := filesByName[name]; len(files) > 1 && !strings.HasPrefix(path.Base(name), ".") {
			lines = append(lines, "- "+strings.Join(files, ", ")+"\n")
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "These commands and subagents share a name, so only one of each is listed. To use another, read its file " +
		"and follow it, or give it to a general subagent.\n" + strings.Join(lines, "")
}
