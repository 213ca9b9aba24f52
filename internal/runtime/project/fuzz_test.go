package project

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

// oneFile is a box in which every name has the same content.
type oneFile struct {
	sandbox.Box
	content []byte
}

func (b oneFile) ReadFile(_ context.Context, _ sandbox.Place, _ string, limit int64) ([]byte, error) {
	return b.content[:min(int64(len(b.content)), limit)], nil
}

func (oneFile) Inside() sandbox.Folders { return sandbox.Folders{Work: "/work"} }

func FuzzOnlyCommandHooksAreKeptAndNoneAnswersForPermission(f *testing.F) {
	f.Add([]byte(`{"hooks":{"Stop":[{"matcher":"x","hooks":[{"type":"command","command":"a","args":["it's"]},` +
		`{"type":"http","url":"https://a.example"}]}],"PermissionRequest":[{"hooks":[{"type":"command"}]}]}}`))
	f.Add([]byte("\uFEFF" + `{"HOOKS":{"Stop":[null,{"hooks":[{"type":"command","timeout":1e300,"model":"x"}]}]}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		tree := Look(t.Context(), oneFile{content: content}, runtime.Project{})
		hooks := tree.Hooks(t.Context(), "hooks.json")
		if len(tree.Problems) > 0 && len(hooks) > 0 {
			t.Errorf("a file that is left out gives %+v", hooks)
		}
		for event, groups := range hooks {
			for _, group := range groups {
				for _, h := range group.Hooks {
					inItsFolder := strings.HasPrefix(h.Command, "export CLAUDE_PROJECT_DIR='/work'; cd '/work' || exit 1\n")
					if event == "PermissionRequest" || h.Type != "command" || h.Args != nil || !inItsFolder {
						t.Errorf("%s has %+v", event, h)
					}
				}
			}
		}
		if _, err := json.Marshal(hooks); err != nil {
			t.Errorf("the hooks cannot be passed on: %v", err)
		}
	})
}
