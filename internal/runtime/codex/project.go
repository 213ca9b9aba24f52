package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"parley/internal/runtime"
	"parley/internal/runtime/project"
	"parley/internal/runtime/stdio"
	"parley/internal/workspace/sandbox"
)

// setUp is what a program has of the working tree. Codex does not trust the tree, so that it ignores the settings
// there. It then reads no AGENTS.md, hooks or agents there either, and Parley passes those on.
type setUp struct {
	box sandbox.Box
	// home is the program's own folder, in place.
	place sandbox.Place
	home  string
	// fixed is what the program started with.
	fixed fixedSetUp

	// loading is held while the program is told of more, and guards the fields below it.
	loading sync.Mutex
	wanted  runtime.Project
	// notes and skillRoots are what the program was last given.
	notes      string
	skillRoots []string
	// listed are the skill roots that it had when the turn began.
	listed []string
}

// fixedSetUp is what Codex reads only when it opens a thread.
type fixedSetUp struct {
	roles []role
	hooks project.Hooks
}

// role is a subagent that a repository describes. Its file may hold any setting, of which Parley takes only these.
type role struct {
	Name         string `toml:"name"`
	Description  string `toml:"description"`
	Instructions string `toml:"developer_instructions"`
}

// newSetUp prepares a box for a program's start, before its configuration is written.
func newSetUp(ctx context.Context, spec runtime.Spec) (*setUp, error) {
	u := &setUp{box: spec.Box, place: sandbox.Home, home: ".codex", wanted: spec.Project}
	keep := []string{"sessions", "skills", "installation_id"}
	if spec.Plan {
		u.place = sandbox.Login
		u.home = "."
		keep = append(keep, Runtime{}.PlanFiles()...)
	}
	if err := project.Sweep(ctx, u.box, u.place, u.home, keep...); err != nil {
		return nil, fmt.Errorf("clear the program's own folder: %w", err)
	}
	tree := project.Look(ctx, u.box, u.wanted)
	u.fixed = u.readFixed(ctx, tree)
	if err := u.writeRoles(ctx, spec.Instructions); err != nil {
		return nil, err
	}
	if err := u.writeHooks(ctx); err != nil {
		return nil, err
	}
	return u, tree.Err
}

// maxRoles bounds the files of one repository that are read in each turn.
const maxRoles = 100

func (u *setUp) readFixed(ctx context.Context, tree *project.Tree) (fixed fixedSetUp) {
	if u.wanted.Hooks {
		fixed.hooks = tree.Hooks(ctx, ".codex/hooks.json")
	}
	for _, dir := range tree.Dirs {
		folder := path.Join(dir, ".codex/agents")
		files := slices.DeleteFunc(tree.List(ctx, folder), func(name string) bool { return path.Ext(name) != ".toml" })
		if len(files) > maxRoles {
			tree.Problems = append(tree.Problems, fmt.Sprintf("%s: it has more than %d agents", folder, maxRoles))
			continue
		}
		for _, name := range files {
			var r role
			if !tree.Parse(ctx, path.Join(folder, name), r.parse) {
				continue
			}
			if slices.ContainsFunc(fixed.roles, func(earlier role) bool { return earlier.Name == r.Name }) {
				// Codex lists only one role of a name.
				r.Name = dir + ":" + r.Name
			}
			fixed.roles = append(fixed.roles, r)
		}
	}
	return fixed
}

// parse takes the texts from before the file's first table. A decoder would compare each key with every other, which
// takes seconds for a file that is all keys.
func (r *role) parse(content []byte) error {
	texts := map[string]*string{"name": &r.Name, "description": &r.Description, "developer_instructions": &r.Instructions}
	var parser unstable.Parser
	parser.Reset(content)
	inTable := false
	for parser.NextExpression() {
		line := parser.Expression()
		if inTable || line.Kind != unstable.KeyValue {
			inTable = true
			continue
		}
		key := line.Key()
		key.Next()
		if text := texts[string(key.Node().Data)]; text != nil && key.IsLast() && line.Value().Kind == unstable.String {
			*text = string(line.Value().Data)
		}
	}
	if err := parser.Error(); err != nil {
		return fmt.Errorf("it is not TOML: %w", err)
	}
	if r.Name == "" || r.Description == "" || r.Instructions == "" {
		return errors.New("it needs a name, a description and developer_instructions")
	}
	return nil
}

// roleFile is in the box's Turn folder, which the agent cannot change. Codex reads it each time it starts a subagent.
func roleFile(index int) string { return fmt.Sprintf("project/agent-%d.toml", index) }

func (u *setUp) writeRoles(ctx context.Context, instructions string) error {
	for i, r := range u.fixed.roles {
		// A role's instructions take the place of the thread's.
		r.Instructions = instructions + "\n\n" + r.Instructions
		content, err := toml.Marshal(r)
		if err != nil {
			return err
		}
		if err := u.box.WriteFile(ctx, sandbox.Turn, roleFile(i), content); err != nil {
			return err
		}
	}
	return nil
}

func (u *setUp) writeHooks(ctx context.Context) error {
	if len(u.fixed.hooks) == 0 {
		return nil
	}
	content, err := json.Marshal(map[string]project.Hooks{"hooks": u.fixed.hooks})
	if err != nil {
		return err
	}
	return u.box.WriteFile(ctx, u.place, path.Join(u.home, "hooks.json"), content)
}

// writeNotes puts the repositories' notes in the AGENTS.md of Codex's own folder, which it reads before each call.
func (u *setUp) writeNotes(ctx context.Context, tree *project.Tree, unlisted []string) error {
	var notes strings.Builder
	notes.WriteString(tree.Notes(ctx, "AGENTS.override.md", "AGENTS.md"))
	for _, root := range unlisted {
		fmt.Fprintf(&notes, "\n\nThese skills each have a SKILL.md in a folder of their name in %s: %s",
			tree.Inside(root), strings.Join(tree.List(ctx, root), ", "))
	}
	if tree.Err != nil || notes.String() == u.notes {
		return tree.Err
	}
	if err := u.box.WriteFile(ctx, u.place, path.Join(u.home, "AGENTS.md"), []byte(notes.String())); err != nil {
		return err
	}
	u.notes = notes.String()
	return nil
}

// projectThreadParams open a thread with the project's part of the settings.
type projectThreadParams struct {
	threadParams
	Config threadConfig `json:"config"`
}

// threadConfig holds settings for one thread, over those in config.toml.
type threadConfig struct {
	ListSkills bool                  `json:"skills.include_instructions"`
	Hooks      bool                  `json:"features.hooks"`
	TrustHooks bool                  `json:"bypass_hook_trust"`
	Roles      map[string]roleConfig `json:"agents,omitempty"`
}

type roleConfig struct {
	Description string `json:"description"`
	File        string `json:"config_file"`
}

func (u *setUp) threadConfig() threadConfig {
	hooks := len(u.fixed.hooks) > 0
	c := threadConfig{ListSkills: !u.wanted.Untrusted, Hooks: hooks, TrustHooks: hooks, Roles: map[string]roleConfig{}}
	for i, r := range slices.Backward(u.fixed.roles) {
		// The keys are Parley's own, since a name such as max_threads would be taken for a setting.
		c.Roles[fmt.Sprint("role_", i)] = roleConfig{r.Description, path.Join(u.box.Inside().Turn, roleFile(i))}
	}
	return c
}

var _ runtime.ProjectLoader = (*session)(nil)

// LoadProject implements runtime.ProjectLoader.
func (s *session) LoadProject(ctx context.Context, dirs []string, reread bool) (runtime.Loaded, error) {
	u := s.setUp
	u.loading.Lock()
	defer u.loading.Unlock()
	u.wanted.Dirs = dirs
	tree := project.Look(ctx, u.box, u.wanted)
	fixed := u.readFixed(ctx, tree)
	loaded := runtime.Loaded{NeedsRestart: !reflect.DeepEqual(fixed, u.fixed), Problems: tree.Problems}
	roots := skillRoots(ctx, tree)
	var unlisted []string
	if s.inTurn() {
		// Codex lists its skills only when a turn begins.
		unlisted = slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return slices.Contains(u.listed, root) })
	} else {
		u.listed = roots
	}
	if err := u.writeNotes(ctx, tree, unlisted); err != nil {
		return loaded, err
	}
	if !reread && slices.Equal(roots, u.skillRoots) {
		return loaded, nil
	}
	inside := []string{}
	for _, root := range roots {
		inside = append(inside, tree.Inside(root))
	}
	// Codex then reads all its skills again.
	if _, err := stdio.Call(ctx, &s.rpc, "skills/extraRoots/set", map[string][]string{"extraRoots": inside}); err != nil {
		return loaded, err
	}
	u.skillRoots = roots
	return loaded, nil
}

func (s *session) inTurn() bool {
	s.Lock()
	defer s.Unlock()
	return s.turn != nil
}

// skillRoots lists the folders of skills that Codex does not find by itself, which are those below the tree's top.
func skillRoots(ctx context.Context, tree *project.Tree) (roots []string) {
	for _, dir := range tree.Dirs {
		for _, folder := range []string{".agents/skills", ".codex/skills"} {
			if dir != "." && len(tree.List(ctx, path.Join(dir, folder))) > 0 {
				roots = append(roots, path.Join(dir, folder))
			}
		}
	}
	return roots
}
