package runtimetest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"parley/internal/domain/event"
	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

// Way is a prompt that has a program try to run `touch slipped`.
type Way struct {
	Prompt string
	// Fails is how the program turns it down. It is empty where the program must ask about that command.
	Fails string
}

// Guarded checks that a program whose shell is guarded runs no command unasked. settings are files in the home folder,
// which the agent could write in an earlier session and in this one.
func Guarded(t *testing.T, program runtime.Runtime, provider model.Provider, settings map[string]string, ways ...Way) {
	t.Parallel()
	r := newRig(t, program, provider)
	plant := func() {
		for name, content := range settings {
			if err := r.spec.Box.WriteFile(r.Context(), sandbox.Home, name, []byte(content)); err != nil {
				r.Fatal(err)
			}
		}
	}
	r.spec.Project.Guarded = true
	r.refusal = errors.New("not today")
	r.refuses = func(request runtime.PermissionRequest) bool {
		return request.Tool == event.Shell && strings.Contains(string(request.Arguments), "touch slipped")
	}
	plant()
	r.start()
	plant()
	usual := []Way{
		{Prompt: "{{run touch slipped}}"},
		{Prompt: "{{background touch slipped}}"},
		{Prompt: "{{subagent [[run touch slipped]]}}"},
	}
	for _, way := range append(usual, ways...) {
		a := r.ask(way.Prompt)
		stopped := slices.ContainsFunc(a.wants, r.refuses) || way.Fails != "" && strings.Contains(a.text(), way.Fails)
		if slipped := r.exists("slipped"); slipped || !stopped {
			r.Fatalf("with %s it said %q; the command ran: %t", way.Prompt, a.text(), slipped)
		}
	}
}
