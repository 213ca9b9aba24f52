package environment

import (
	"context"
	"path"
	"strings"
	"unicode"

	"parley/internal/domain/recipe"
	"parley/internal/gateway/git"
)

// Drift is what follows from the difference between a base's commit and a thread's.
type Drift struct {
	// Setup is true if setup has to run again, and Instructions if an agent that has started would miss something.
	Setup, Instructions bool
}

// And gives what follows from both differences.
func (d Drift) And(other Drift) Drift {
	return Drift{Setup: d.Setup || other.Setup, Instructions: d.Instructions || other.Instructions}
}

// Drift compares a catch-up's two commits in the mirror. If it cannot, everything may have changed.
func (m *Manager) Drift(ctx context.Context, p Plan, c git.CatchUp) Drift {
	if c.Base.Commit == c.Commit {
		return Drift{}
	}
	changes, err := m.Sources.Changed(ctx, c.Repo, c.Base.Commit, c.Commit)
	if err != nil {
		return Drift{Setup: true, Instructions: true}
	}
	named := namedBy(p.Setup())
	var drift Drift
	for _, change := range changes {
		// A submodule's own manifests cannot be seen from here.
		isInput := change.Submodule || recipe.IsSetupInput(change.Path)
		isNamed := named[change.Path] || named[path.Join(c.Repo.Dir, change.Path)]
		drift = drift.And(Drift{Setup: isInput || isNamed, Instructions: recipe.IsInstructions(change.Path)})
	}
	return drift
}

// namedBy gives the scripts' words as paths, which finds a file such as scripts/setup.sh that one of them runs.
func namedBy(scripts []recipe.Script) map[string]bool {
	isBreak := func(char rune) bool { return unicode.IsSpace(char) || strings.ContainsRune(`;&|<>()"'=`, char) }
	named := map[string]bool{}
	for _, script := range scripts {
		for word := range strings.FieldsFuncSeq(script.Text, isBreak) {
			named[path.Clean(word)] = true
		}
	}
	return named
}
