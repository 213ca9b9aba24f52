package runtimetest

import (
	"errors"
	"strings"
	"testing"

	"parley/internal/domain/event"
	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

// Guarded checks that a program whose shell is guarded asks about the command `touch slipped` on each of the ways on
// which a prompt has it run, or does not run it. setUp names files in the home folder that the agent could have written.
func Guarded(t *testing.T, program runtime.Runtime, provider model.Provider, setUp map[string]string, ways ...string) {
	t.Parallel()
	r := newRig(t, program, provider)
	r.spec.Project.Guarded = true
	for name, content := range setUp {
		if err := r.spec.Box.WriteFile(r.Context(), sandbox.Home, name, []byte(content)); err != nil {
			r.Fatal(err)
		}
	}
	r.start()
	r.refuses = func(request runtime.PermissionRequest) bool {
		return request.Tool == event.Shell && strings.Contains(string(request.Arguments), "touch slipped")
	}
	r.refusal = errors.New("not today")
	for _, way := range append([]string{"{{run touch slipped}}"}, ways...) {
		a := r.ask(way)
		if len(a.wants) == 0 || r.exists("slipped") {
			r.Fatalf("with %s it asked %d times, and said %q", way, len(a.wants), a.text())
		}
	}
}
