package runtimetest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"image"
	"image/png"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/gateway/tools"
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
)

// Picture is a small PNG.
func Picture() []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 64, 64))) // a buffer takes all
	return file.Bytes()
}

func showsImages(r *rig) {
	r.start()
	for name, c := range map[string][]byte{"a photo.png": Picture(), "damaged.png": Picture()[:40]} {
		picture := runtime.Image{Type: "image/png", Path: filepath.Join(r.spec.Box.Inside().Turn, name)}
		picture.Read = func() ([]byte, error) { return c, nil }
		if err := r.spec.Box.WriteFile(r.Context(), sandbox.Turn, name, c); err != nil {
			r.Fatal(err)
		}
		prompt := runtime.Prompt{Text: "{{say Seen.}}", Images: []runtime.Image{picture}}
		if err := r.session.Prompt(r.Context(), prompt); err != nil {
			r.Fatal(err)
		}
		if a := r.until(&answer{}, nil); a.text() != "Seen." {
			r.Errorf("%s: got %q, %+v", name, a.text(), a.done.Failure)
		}
	}
	if got := r.lastRequest().Images; got != 1 {
		r.Errorf("the model has %d images, want the good one alone", got)
	}
}

func offersTools(r *rig) {
	r.start()
	attached := make(chan string, 2)
	defer r.gateway.GrantTools(func(_ context.Context, _ tools.Tool, arguments json.RawMessage) (tools.Result, error) {
		path := gjson.GetBytes(arguments, "path").Str
		attached <- path
		if path == "missing" {
			return tools.Result{}, errors.New("there is no such file")
		}
		return tools.Text("Attached."), nil
	})()
	a := r.ask("{{attach report.txt}}")
	if len(attached) != 1 || <-attached != "report.txt" || !strings.Contains(a.text(), "Attached.") {
		r.Fatalf("got %q", a.text())
	}
	tool := a.tools.Tools[0]
	described := strings.Contains(r.model.Requests()[0].Body, "Attach a file from your working tree")
	if tool.Name != "attach" || tool.Detail != "report.txt" || !described {
		r.Errorf("got %+v, or the model was not told of the tool", tool.ToolStarted)
	}
	if a := r.ask("{{attach missing}}"); !strings.Contains(a.text(), "there is no such file") {
		r.Errorf("got %q", a.text())
	}
}

func counts(r *rig) {
	for range 2 {
		r.start()
		a := r.ask("{{run true}}")
		want := runtime.ModelCall{Model: r.lastRequest().Model, Tokens: event.Tokens{Input: 100, CacheRead: 40, Output: 20}}
		// Only on a plan does the program's own count matter.
		_, plans := r.runtime.(runtime.Planner)
		miscounted := plans && !slices.Equal(a.calls, []runtime.ModelCall{want, want})
		if miscounted || a.contextSize < 100_000 {
			r.Errorf("got %+v in a context of %d", a.calls, a.contextSize)
		}
		r.session.Close()
	}
}

func changesModel(r *rig) {
	var models []string
	for _, model := range []string{"", "another-model", ""} {
		r.spec.Model = model
		r.start()
		r.ask("hello")
		r.session.Close()
		models = append(models, r.lastRequest().Model)
	}
	if models[1] != "another-model" || models[2] != models[0] {
		r.Errorf("got %q", models)
	}
}

func asksBeforeItsOwnTools(r *rig) {
	r.plant("notes.txt", "FILE-CONTENT")
	r.start()
	r.refusal = errors.New("not today")
	for _, command := range []string{"cat notes.txt", "touch made"} {
		a := r.ask("{{run " + command + "}}")
		if len(a.wants) != 1 || a.wants[0].Tool != event.Shell || !strings.Contains(string(a.wants[0].Arguments), command) {
			r.Errorf("for %s it asked %+v", command, a.wants)
		}
	}
	if !slices.Contains(r.lacks, Reasons) && !strings.Contains(r.lastRequest().Body, "not today") {
		r.Error("the model was not told why")
	}
	if r.exists("made") || strings.Contains(r.lastRequest().Body, "FILE-CONTENT") {
		r.Error("a call that was refused was made")
	}
	a := r.ask("{{write new.txt}}")
	if len(a.wants) != 1 || a.wants[0].Tool != event.Edit || !strings.Contains(string(a.wants[0].Arguments), "new.txt") {
		r.Errorf("for an edit it asked %+v, and said %q", a.wants, a.text())
	}
}

func relaysQuestions(r *rig) {
	r.needs(Questions)
	r.start()
	a := r.ask("{{question Which colour?}}")
	if len(a.questions) != 1 {
		r.Fatalf("it asked %+v", a.questions)
	}
	q := a.questions[0]
	relayed := strings.HasPrefix(q.Text, "Which colour?") && slices.Equal(q.Choices, []string{"Red", "Blue"})
	if !relayed || !strings.Contains(a.text(), "Blue") {
		r.Errorf("it asked %+v, and said %q", a.questions, a.text())
	}
}

func failsSignedOut(r *rig) {
	if _, ok := r.runtime.(runtime.Planner); !ok {
		r.Skip("this runtime takes no plans")
	}
	r.spec.Plan = true
	r.start()
	a := r.until(r.prompt("hello"), nil)
	if a.done.Failure == nil || a.done.Failure.Cause != fault.BadKey || a.text() != "" {
		r.Errorf("got %q, %+v", a.text(), a.done.Failure)
	}
}
