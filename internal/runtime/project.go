package runtime

import "context"

// Project says what a program takes from the working tree. It never takes a repository's settings.
type Project struct {
	// Dirs are the repositories' folders in the working tree. Its top counts without being named.
	Dirs []string
	// Untrusted is true for a stranger's files, such as a fork's. The program then takes nothing from them.
	Untrusted bool
	// Hooks lets the repositories' hooks run.
	Hooks bool
	// Guarded is true if the policy looks at each command. The program then offers no way to run one that it does not ask
	// about, such as typing into a terminal.
	Guarded bool
}

// ProjectLoader is a Session that can catch up with the working tree.
type ProjectLoader interface {
	// LoadProject gives the model the set-up of the repositories in dirs, from its next call on. With reread, the
	// files have been replaced since the program started. Any goroutine may call it, also during a turn.
	LoadProject(ctx context.Context, dirs []string, reread bool) (Loaded, error)
}

// Loaded is how far a program has caught up with the working tree.
type Loaded struct {
	// NeedsRestart is true if the tree has something that the program takes only when it starts.
	NeedsRestart bool
	// Notes are instructions that the model gets only with its next turn. During a turn, the caller passes them on.
	Notes string
	// Problems name the files that are left out, each with its cause.
	Problems []string
}
