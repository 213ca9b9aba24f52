package recipe

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// searchPaths are the variables by which the agent's program and Parley's own commands find what they run.
var searchPaths = []string{Path, "LD_LIBRARY_PATH"}

var (
	// placed matches a folder that is named from the root, the home folder or the sandbox's PATH.
	placed = regexp.MustCompile(`^(/|\$\{?(HOME|PATH)\b)`)
	// inTree matches the working tree's own path under bubblewrap.
	inTree = regexp.MustCompile(`^/agent/work(/|$)`)
)

// ForFork leaves out what would run a stranger's files unasked.
func (r Recipe) ForFork() Recipe {
	r.Setup = nil
	r.Services = nil
	r.Env = maps.Clone(r.Env)
	mayBeForks := func(folder string) bool { return !placed.MatchString(folder) || inTree.MatchString(folder) }
	for _, name := range searchPaths {
		kept := slices.DeleteFunc(strings.Split(r.Env[name], ":"), mayBeForks)
		delete(r.Env, name)
		if len(kept) > 0 {
			r.Env[name] = strings.Join(kept, ":")
		}
	}
	return r
}
