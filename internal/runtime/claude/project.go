package claude

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"parley/internal/runtime"
	"parley/internal/runtime/project"
	"parley/internal/runtime/stdio"
	"parley/internal/workspace/sandbox"
)

// projectRoot is in the box's Turn folder, which the agent cannot change. Claude Code looks there for the project's
// settings, and finds none. The repositories are added as folders, which brings their instructions, skills and agents.
const projectRoot = "project"

// setUp is what a program has of the working tree.
type setUp struct {
	box sandbox.Box
	// hooks are those that the program started with.
	hooks project.Hooks

	// loading is held while the program is told of more, and guards the two fields below it.
	loading sync.Mutex
	wanted  runtime.Project
	// added are the folders that the program has been given.
	added []string

	// waiting has the requests that are not answered yet, by their ids. The session's lock guards it.
	waiting map[string]chan error
}

// newSetUp prepares a box for a program's start.
func newSetUp(ctx context.Context, spec runtime.Spec) (*setUp, error) {
	if err := sweep(ctx, spec); err != nil {
		return nil, fmt.Errorf("clear the program's own folder: %w", err)
	}
	tree := project.Look(ctx, spec.Box, spec.Project)
	u := &setUp{box: spec.Box, wanted: spec.Project, added: tree.Dirs, waiting: map[string]chan error{}}
	u.hooks = u.readHooks(ctx, tree)
	namesakes := aboutNamesakes(ctx, tree)
	tree.Dirs = withoutClaudeFiles(ctx, tree, tree.Dirs)
	return u, u.writeNotes(ctx, tree, projectRoot, namesakes)
}

func sweep(ctx context.Context, spec runtime.Spec) error {
	keep := []string{"projects", "tasks"}
	if spec.Plan {
		return project.Sweep(ctx, spec.Box, sandbox.Login, ".", append(keep, Runtime{}.PlanFiles()...)...)
	}
	return project.Sweep(ctx, spec.Box, sandbox.Home, ".claude", keep...)
}

func (u *setUp) readHooks(ctx context.Context, tree *project.Tree) project.Hooks {
	if !u.wanted.Hooks {
		return nil
	}
	return tree.Hooks(ctx, ".claude/settings.json", ".claude/settings.local.json")
}

// withoutClaudeFiles gives the folders in which AGENTS.md stands in for CLAUDE.md. It leaves out the tree's top, where
// Claude Code sees to that by itself.
func withoutClaudeFiles(ctx context.Context, tree *project.Tree, dirs []string) (without []string) {
	for _, dir := range dirs {
		has := func(name string) bool { return tree.Has(ctx, path.Join(dir, name)) }
		if dir != "." && !has("CLAUDE.md") && !has(".claude/CLAUDE.md") && !has("CLAUDE.local.md") {
			without = append(without, dir)
		}
	}
	return without
}

var agentsFiles = []string{"AGENTS.md", ".claude/AGENTS.md"}

// writeNotes makes one of Parley's folders, with a CLAUDE.md that has the text, and imports the AGENTS.md of each of
// tree.Dirs.
func (u *setUp) writeNotes(ctx context.Context, tree *project.Tree, folder, text string) error {
	var notes strings.Builder
	for _, dir := range tree.Dirs {
		for _, name := range agentsFiles {
			if file := path.Join(dir, name); tree.Has(ctx, file) {
				fmt.Fprintf(&notes, "@%s\n", strings.ReplaceAll(tree.Inside(file), " ", `\ `))
			}
		}
	}
	notes.WriteString(text)
	if tree.Err != nil {
		return tree.Err
	}
	if err := u.box.EmptyFolder(ctx, sandbox.Turn, folder); err != nil || notes.Len() == 0 {
		return err
	}
	return u.box.WriteFile(ctx, sandbox.Turn, folder+"/CLAUDE.md", []byte(notes.String()))
}

const (
	// inlineShell stands in for the commands that a skill would run unasked as it is loaded.
	inlineShell = "\n\nWhere a skill or a command says that shell execution is disabled, " +
		"read its file and run that command yourself."
	forSubagents = "You are a subagent of the agent whose instructions follow. They bind you too, " +
		"but your answer goes to that agent, and not to the thread.\n\n"
)

// args give the program its instructions and its project.
func (u *setUp) args(spec runtime.Spec) []string {
	in := u.box.Inside()
	args := []string{
		"--append-system-prompt=" + spec.Instructions + inlineShell,
		"--append-subagent-system-prompt=" + forSubagents + spec.Instructions + inlineShell,
	}
	if spec.Plan {
		// A repository's CLAUDE.md may be a link to the login.
		args = append(args, "--disallowedTools=Read(/"+path.Join(in.Login, Runtime{}.PlanFiles()[0])+")")
	}
	if spec.Project.Untrusted {
		return append(args, "--setting-sources=")
	}
	root := path.Join(in.Turn, projectRoot)
	args = append(args, "--setting-sources=project,local", "--project-config-root="+root, "--add-dir="+root)
	for _, dir := range u.added {
		args = append(args, "--add-dir="+path.Join(in.Work, dir))
	}
	return args
}

func projectEnv(spec runtime.Spec) []string {
	env := []string{
		"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD=1",
		// A repository's agents and skills run on the model that the owner chose.
		"CLAUDE_CODE_SUBAGENT_MODEL_FORCE=1",
		// The model would be told that what it saves there reaches later conversations.
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
	}
	if spec.Project.Untrusted {
		env = append(env, "CLAUDE_CODE_DISABLE_CLAUDE_MDS=1")
	}
	if !spec.Plan {
		// The first system block would hold a digest of the conversation's first message, ahead of the cached prefix.
		env = append(env, "CLAUDE_CODE_ATTRIBUTION_HEADER=0")
	}
	return env
}

// settings adds the project's part to the program's settings, which are a JSON object.
func (u *setUp) settings(others string) string {
	own, _ := json.Marshal(struct {
		NoHooks       bool          `json:"disableAllHooks"`
		Hooks         project.Hooks `json:"hooks,omitempty"`
		NoInlineShell bool          `json:"disableSkillShellExecution"`
	}{NoHooks: !u.wanted.Hooks || u.wanted.Untrusted, Hooks: u.hooks, NoInlineShell: true})
	return strings.TrimSuffix(others, "}") + "," + strings.TrimPrefix(string(own), "{")
}

var _ runtime.ProjectLoader = (*session)(nil)

// LoadProject implements runtime.ProjectLoader.
func (s *session) LoadProject(ctx context.Context, dirs []string, reread bool) (runtime.Loaded, error) {
	u := s.setUp
	u.loading.Lock()
	defer u.loading.Unlock()
	// The program tells the model of a folder's instructions only when the folder is new, which the top never is.
	topArrived := slices.Contains(dirs, ".") && !slices.Contains(u.wanted.Dirs, ".")
	u.wanted.Dirs = dirs
	tree := project.Look(ctx, u.box, u.wanted)
	hooks := u.readHooks(ctx, tree)
	loaded := runtime.Loaded{NeedsRestart: topArrived || !reflect.DeepEqual(hooks, u.hooks), Problems: tree.Problems}
	fresh := slices.DeleteFunc(slices.Clone(tree.Dirs), func(dir string) bool { return slices.Contains(u.added, dir) })
	if u.wanted.Untrusted || !reread && len(fresh) == 0 {
		return loaded, tree.Err
	}
	for _, dir := range fresh {
		if err := s.addFolder(ctx, folderRequest{Dir: tree.Inside(dir), Notes: true, Skills: true}); err != nil {
			return loaded, err
		}
		u.added = append(u.added, dir)
	}
	// A new folder of Parley's holds the new imports. Taking it in also makes the program read all its files again.
	folder := path.Join(projectRoot, uuid.NewString()[:8])
	var namesakes string
	if len(fresh) > 0 {
		namesakes = aboutNamesakes(ctx, tree)
	}
	tree.Dirs = withoutClaudeFiles(ctx, tree, fresh)
	// The program reads a folder outside the tree only when a turn begins.
	loaded.Notes = tree.Notes(ctx, agentsFiles...)
	if err := u.writeNotes(ctx, tree, folder, namesakes); err != nil {
		return loaded, err
	}
	return loaded, s.addFolder(ctx, folderRequest{Dir: path.Join(u.box.Inside().Turn, folder), Notes: true, Skills: true})
}

// afterSkills wraps the answer to a tool's request. If the tool may open a file, the skills of the folders above that
// file are loaded first. Claude Code does so by itself only where it also takes its settings from.
func (s *session) afterSkills(toolInput json.RawMessage, answer func(refusal error)) func(error) {
	return func(refusal error) {
		file := gjson.GetBytes(toolInput, "file_path").Str
		if refusal != nil || file == "" {
			answer(refusal)
			return
		}
		// The caller may be the one that reads the events, which must not wait for the program.
		go func() {
			s.loadSkillsAbove(file)
			answer(nil)
		}()
	}
}

func (s *session) loadSkillsAbove(file string) {
	u := s.setUp
	file, err := filepath.Rel(u.box.Inside().Work, file)
	if err != nil || !filepath.IsLocal(file) {
		return
	}
	u.loading.Lock()
	defer u.loading.Unlock()
	// The box's files are at hand, and Await ends with the program.
	ctx := context.Background()
	for dir := path.Dir(file); dir != "." && !u.wanted.Untrusted; dir = path.Dir(dir) {
		skills, _ := u.box.ListFolder(ctx, sandbox.Work, dir+"/.claude/skills")
		if len(skills) > 0 && !slices.Contains(u.added, dir) {
			u.added = append(u.added, dir)
			// The tool runs with or without them.
			_ = s.addFolder(ctx, folderRequest{Dir: path.Join(u.box.Inside().Work, dir), Skills: true})
		}
	}
}

type folderRequest struct {
	Subtype string `json:"subtype"`
	Dir     string `json:"directory"`
	Notes   bool   `json:"reload_claude_md"`
	Skills  bool   `json:"reload_skills"`
}

// addFolder waits until the program has taken a folder in. The caller does not hold the session's lock.
func (s *session) addFolder(ctx context.Context, r folderRequest) error {
	r.Subtype = "register_repo_root"
	id := uuid.NewString()
	answer := make(chan error, 1)
	s.Lock()
	s.setUp.waiting[id] = answer
	s.Unlock()
	stdio.Send(s.Program, struct {
		Type      string        `json:"type"`
		RequestID string        `json:"request_id"`
		Request   folderRequest `json:"request"`
	}{"control_request", id, r})
	refusal, err := stdio.Await(ctx, s.Program, answer)
	return errors.Join(refusal, err)
}

// answered takes the program's response to any request. The caller holds the session's lock.
func (u *setUp) answered(r response) {
	if u == nil || u.waiting[r.RequestID] == nil {
		return
	}
	var refusal error
	if r.Subtype == "error" {
		refusal = errors.New(r.Error)
	}
	u.waiting[r.RequestID] <- refusal
	delete(u.waiting, r.RequestID)
}
