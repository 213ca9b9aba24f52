// Package runtimetest holds the contract suite that every runtime passes, with its real program,
// in the real sandbox, against the scripted model.
package runtimetest

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/domain/event"
	"parley/internal/gateway"
	"parley/internal/gateway/egress"
	"parley/internal/gateway/model"
	"parley/internal/gateway/tools"
	"parley/internal/runtime"
	"parley/internal/runtime/pinned"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/bwrap"
	"parley/test/sandboxtest"
	"parley/test/scripted"
)

// Program returns the project's own install of a release. It never looks on PATH.
func Program(t testing.TB, r pinned.Release) string {
	t.Helper()
	for dir, _ := os.Getwd(); dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil {
			continue
		}
		if path, ok := r.Find(filepath.Join(dir, "bin", "runtimes")); ok {
			return path
		}
		break
	}
	t.Fatalf("%s %s is not installed; run `make runtimes`", r.Name, r.Version)
	return ""
}

// rig is one conversation's sandbox, gateway and model.
type rig struct {
	*testing.T
	lacks   []Ability
	runtime runtime.Runtime
	model   *scripted.Server
	gateway *gateway.Gateway
	spec    runtime.Spec
	session runtime.Session
	// memory is the last that was remembered.
	memory string
	// lasting goes with each prompt.
	lasting string
	// refusal answers each request for permission.
	refusal error
	// refuses, unless it is nil, picks the requests that get the refusal.
	refuses func(runtime.PermissionRequest) bool
	// onPlan is true if the program may try its vendor's hosts. The gateway refuses them all the same.
	onPlan *atomic.Bool
}

func newRig(t *testing.T, r runtime.Runtime, provider model.Provider) *rig {
	return newScriptedRig(t, r, provider, scripted.Obey)
}

func newScriptedRig(t *testing.T, r runtime.Runtime, provider model.Provider, script func(*scripted.Call)) *rig {
	const token = "parley-placeholder-token"
	server := scripted.New(script)
	t.Cleanup(server.Close)
	settings := model.Settings{Provider: provider, BaseURL: server.URL, APIKey: scripted.Key}
	if provider == model.OpenAI {
		settings.BaseURL += "/v1"
	}
	login := model.NewLogin(settings)
	transport := &http.Transport{DisableKeepAlives: true}
	onPlan := new(atomic.Bool)
	gw := gateway.New(gateway.Options{Token: token, Transport: transport, Egress: egress.Options{
		Refused: func(entry string) {
			if !onPlan.Load() {
				t.Errorf("the program tried to reach %s by itself", entry)
			}
		},
	}})
	gw.Offer([]tools.Tool{attachTool})
	t.Cleanup(gw.GrantModel(openGrant(login)))

	boxes, err := bwrap.New()
	if err != nil {
		t.Fatal(err)
	}
	box, err := boxes.Open(t.Context(), sandbox.Spec{Dir: t.TempDir(), Login: t.TempDir(), Gateway: gw})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { box.Close() })
	return &rig{T: t, onPlan: onPlan, gateway: gw, runtime: r, model: server, spec: runtime.Spec{
		Box:          box,
		ModelURL:     box.GatewayURL() + gateway.ModelPath,
		ToolsURL:     box.GatewayURL() + gateway.ToolsPath,
		Token:        token,
		Instructions: "Standing order alpha.",
	}}
}

// start begins a session on the last memory.
func (r *rig) start() {
	r.Helper()
	if err := r.tryStart(); err != nil {
		r.Fatalf("start: %v", err)
	}
}

func (r *rig) tryStart() error {
	r.spec.Memory = r.memory
	s, err := r.runtime.Start(r.Context(), r.spec)
	if err == nil {
		r.session = s
		r.Cleanup(func() { s.Close() })
	}
	return err
}

// answer is a turn's events, folded.
type answer struct {
	passages       []string
	pieces, steers int
	tools          event.Summary
	done           *runtime.Done
	calls          []runtime.ModelCall
	wants          []runtime.PermissionRequest
	questions      []runtime.Question
	contextSize    runtime.ContextSize
}

func (a *answer) text() string { return strings.Join(a.passages, "\n\n") }

func (r *rig) prompt(text string) *answer {
	r.Helper()
	if err := r.session.Prompt(r.Context(), runtime.Prompt{Text: text, Lasting: r.lasting}); err != nil {
		r.Fatalf("prompt: %v", err)
	}
	return &answer{}
}

// until reads events until enough reports true, or the turn is done.
func (r *rig) until(a *answer, enough func() bool) *answer {
	r.Helper()
	for a.done == nil && (enough == nil || !enough()) {
		select {
		case e, open := <-r.session.Events():
			if !open {
				r.Fatalf("the events ended without Done, after %q", a.text())
			}
			r.fold(a, e)
		case <-time.After(sandboxtest.Patience):
			r.Fatalf("nothing more came after %q", a.text())
		}
	}
	return a
}

func (r *rig) fold(a *answer, e runtime.Event) {
	switch e := e.(type) {
	case runtime.Text:
		if e.Opens {
			a.passages = append(a.passages, "")
		}
		a.passages[len(a.passages)-1] += e.Text
		a.pieces++
	case runtime.Retract:
		a.passages = a.passages[:len(a.passages)-e.Passages]
	case runtime.ToolStarted:
		a.tools.Add(event.Event{Body: event.ToolStarted(e)})
	case runtime.ToolEnded:
		a.tools.Add(event.Event{Body: event.ToolEnded(e)})
	case runtime.ModelCall:
		a.calls = append(a.calls, e)
	case runtime.ContextSize:
		a.contextSize = e
	case runtime.PermissionRequest:
		a.wants = append(a.wants, e)
		if r.refuses == nil || r.refuses(e) {
			e.Answer(r.refusal)
		} else {
			e.Answer(nil)
		}
	case runtime.QuestionRequest:
		a.questions = append(a.questions, e.Questions...)
		e.Answer([][]string{{"Blue"}}, nil)
	case runtime.Steered:
		a.steers++
	case runtime.Remembered:
		r.memory = e.Memory
	case runtime.Done:
		a.done = &e
	}
}

// ask runs a turn that must end in an answer.
func (r *rig) ask(text string) *answer {
	r.Helper()
	a := r.until(r.prompt(text), nil)
	if *a.done != (runtime.Done{}) {
		r.Fatalf("the turn ended as %+v (%+v), after %q", *a.done, a.done.Failure, a.text())
	}
	return a
}

func (r *rig) want(prompt, text string) {
	r.Helper()
	if got := r.ask(prompt).text(); got != text {
		r.Fatalf("%q was answered with %q, want %q", prompt, got, text)
	}
}

func (r *rig) lastRequest() scripted.Request {
	all := r.model.Requests()
	return all[len(all)-1]
}

// plant writes a file in the working tree.
func (r *rig) plant(name, content string) {
	r.Helper()
	if err := r.spec.Box.WriteFile(r.Context(), sandbox.Work, name, []byte(content)); err != nil {
		r.Fatal(err)
	}
}

// attachTool stands in for one of Parley's own tools.
var attachTool = tools.Tool{
	Name: "attach", Description: "Attach a file from your working tree.",
	Schema: []byte(`{"type":"object","required":["path"],"properties":{"path":{"type":"string"}}}`),
}

// exists reports whether the working tree has such a file.
func (r *rig) exists(name string) bool {
	r.Helper()
	_, err := r.spec.Box.ReadFile(r.Context(), sandbox.Work, name, 1)
	if err != nil && !errors.Is(err, sandbox.ErrNoFile) {
		r.Fatal(err)
	}
	return err == nil
}
