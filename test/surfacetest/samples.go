package surfacetest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// SamplePath gives the place of a service's public payloads and schemas, which are kept beside the project.
func SamplePath(name string) string {
	return filepath.Join(projectRoot(), "../shared/samples", name)
}

// projectRoot is the nearest folder above the test's own that has go.mod.
func projectRoot() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Samples reads a service's payloads, by their names. It skips the test if there are none.
func Samples(t *testing.T, service string) map[string]gjson.Result {
	paths, _ := filepath.Glob(SamplePath(service + "/*.json"))
	if len(paths) == 0 {
		t.Skipf("the %s payloads and schemas are not beside the project", service)
	}
	all := map[string]gjson.Result{}
	for _, path := range paths {
		if name, _, _ := strings.Cut(filepath.Base(path), "."); name != "openapi" && !strings.Contains(path, ".schema.") {
			data, _ := os.ReadFile(path)
			all[name] = gjson.ParseBytes(data)
		}
	}
	return all
}

var schemas struct {
	sync.Mutex
	*jsonschema.Compiler
}

// Validate fails the test for JSON that breaks a schema, given as "FILE#POINTER". Without the samples it checks nothing.
func (f *Fake) Validate(schema, text string) {
	file, pointer, _ := strings.Cut(schema, "#")
	if _, err := os.Stat(SamplePath(file)); err != nil {
		return
	}
	schemas.Lock()
	defer schemas.Unlock()
	if schemas.Compiler == nil {
		schemas.Compiler = jsonschema.NewCompiler()
	}
	compiled, err := schemas.Compile(SamplePath(file) + "#" + pointer)
	value, readErr := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err = cmp.Or(err, readErr); err == nil {
		err = compiled.Validate(value)
	}
	if err != nil {
		f.Violation("%.500s breaks %s: %.1500v", text, schema, err)
	}
}

// Describe puts what matters about some messages in a line.
func Describe(all ...chat.Inbound) string {
	var words []string
	for _, m := range all {
		words = append(words, string(m.Kind))
		for _, flag := range []struct {
			string
			bool
		}{{"bot", m.Sender.Bot}, {"direct", m.Direct}, {"root", m.Root}, {"mention", len(m.Mentions) > 0}, {"file", len(m.Files) > 0}} {
			if flag.bool {
				words = append(words, flag.string)
			}
		}
	}
	return strings.Join(words, " ")
}

// Views has each shape that a message can take, with text that is long and full of marks.
func Views(forms chat.Forms) []chat.View {
	const marked = "@everyone <@1> [a](https://example.com) ![b](https://example.com/b.png) {{DATE(2027-01-01T00:00:00Z)}} `\n"
	long := strings.Repeat(marked, 8)
	ask := chat.View{Label: "[label]", Asks: true, Remark: long}
	table := chat.View{Label: "[label]", Footer: "1 s"}
	for range 10 {
		ask.Facts = append(ask.Facts, []chat.Fact{{Name: marked, Value: long, Warning: "outside"}, {}})
		table.Facts = append(table.Facts, []chat.Fact{{Name: "name", Value: marked}, {Name: "empty"}})
	}
	ask.Buttons = []chat.Button{{Label: "Open", URL: "https://example.com/"}}
	for i := range map[bool]int{true: 6}[forms != chat.NoButtons] {
		ask.Buttons = append(ask.Buttons, chat.Button{Ref: fmt.Sprint("ref", i), Label: "Approve", Tone: chat.Danger})
	}
	if forms == chat.OnCard {
		form := &chat.Form{Intro: marked, Submit: "Send", Link: "https://example.com/"}
		for _, kind := range []chat.FieldKind{"", chat.Paragraph, chat.Lines, chat.Number, chat.Choice, chat.Choices, chat.Date, chat.Secret, chat.Toggle} {
			form.Fields = append(form.Fields, chat.Field{Name: string(kind), Label: marked, Kind: kind, Optional: true, Choices: []string{"a,b", marked}})
		}
		ask.Buttons[1].Form = form
	}
	return []chat.View{ask, table, {Label: "[label]", Note: marked, Live: true}, {
		Label: "[label]", Body: "# Title\n\n> *a* **b** <b>c</b> https://example.com\n\n1. one\n   - two\n\n---\n\n| a | b |\n|-|-|\n| | `x` |\n\n```go\n\n\tx\n```\n" + marked,
	}}
}
