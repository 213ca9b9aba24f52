package acp

import (
	"context"
	"sync"

	"parley/internal/runtime"
	"parley/internal/runtime/project"
	"parley/internal/workspace/sandbox"
)

// notesFile is in the box's Turn folder, and holds the repositories' notes. opencode reads it before each call.
const notesFile = "notes.md"

const (
	// awayFolder is in the box's Turn folder, and is empty. A program that obeys its folder works there, and not in a
	// stranger's tree.
	awayFolder = "away"
	// awayMark ends the memory of a session that works there.
	awayMark = " away"
	// awayFromTree takes the tree's path.
	awayFromTree = "\n\nThe working tree is %s, and your tools do not start there. " +
		"Give it as each command's working directory and each search's path, and name files by their full paths."
)

// notes keeps notesFile up to date.
type notes struct {
	box       sandbox.Box
	untrusted bool
	writing   sync.Mutex
}

func (n *notes) write(ctx context.Context, dirs []string) error {
	n.writing.Lock()
	defer n.writing.Unlock()
	tree := project.Look(ctx, n.box, runtime.Project{Dirs: dirs, Untrusted: n.untrusted})
	text := tree.Notes(ctx, "AGENTS.md", "CLAUDE.md")
	if tree.Err != nil {
		return tree.Err
	}
	return n.box.WriteFile(ctx, sandbox.Turn, notesFile, []byte(text))
}

var _ runtime.ProjectLoader = (*session)(nil)

// LoadProject implements runtime.ProjectLoader.
func (s *session) LoadProject(ctx context.Context, dirs []string, _ bool) (runtime.Loaded, error) {
	return runtime.Loaded{}, s.notes.write(ctx, dirs)
}
