package runtimetest

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parley/internal/event"
	"parley/internal/gateway/tools"
	"parley/internal/runtime"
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
		picture := runtime.Image{Type: "image/png", Inside: filepath.Join(r.spec.Box.Inside().Turn, name), Outside: filepath.Join(r.spec.Box.Outside().Turn, name)}
		err := errors.Join(os.WriteFile(picture.Outside, c, 0o644), os.Chmod(picture.Outside, 0o644),
			r.session.Prompt(r.Context(), runtime.Prompt{Text: "{{say Seen.}}", Images: []runtime.Image{picture}}))
		if err != nil {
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
	defer r.door.GrantTools(tools.Grant{Attach: func(_ context.Context, path string) error {
		if attached <- path; path == "missing" {
			return errors.New("there is no such file")
		}
		return nil
	}})()
	a := r.ask("{{attach report.txt}}")
	if len(attached) != 1 || <-attached != "report.txt" || !strings.Contains(a.text(), "Attached.") {
		r.Fatalf("got %q", a.text())
	}
	if tool := a.tools.Tools[0]; tool.Name != "attach" || tool.Detail != "report.txt" || !strings.Contains(r.model.Requests()[0].Body, "Attach a file from your working tree") {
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
		want := runtime.Called{Model: r.lastRequest().Model, Tokens: event.Tokens{Input: 100, CacheRead: 40, Output: 20}}
		// Only on a plan does the program's own count matter.
		if _, plans := r.runtime.(runtime.Planner); plans && !slices.Equal(a.calls, []runtime.Called{want, want}) || a.contextSize < 100_000 {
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
