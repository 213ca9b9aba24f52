package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// reachesOut is the rule again, on a value as another parser reads it.
func (r screenRules) reachesOut(v any, under string) bool {
	if list, ok := v.([]any); ok {
		return slices.ContainsFunc(list, func(item any) bool { return r.reachesOut(item, under) })
	}
	members, _ := v.(map[string]any)
	for name, value := range members {
		text, _ := value.(string)
		idle := value == nil || value == false || reflect.DeepEqual(value, []any{}) || strings.HasPrefix(text, "data:")
		begins := func(prefix string) bool { return strings.HasPrefix(text, prefix) }
		local := text == "" || slices.ContainsFunc(r.localTools, begins)
		if slices.Contains(r.remote, name) && !idle || under == "tools" && name == "type" && !local ||
			!slices.Contains(r.opaque, name) && r.reachesOut(value, name) {
			return true
		}
	}
	return false
}

func decode(content []byte) (read map[string]any, _ error) {
	in := json.NewDecoder(bytes.NewReader(content))
	in.UseNumber()
	return read, in.Decode(&read)
}

var anyString = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"`)

func FuzzLIFE1WhatIsScreenedIsWhatTheProviderReads(f *testing.F) {
	f.Add([]byte(` {"tools":[{"type":"custom"}],"x":{"too\u006cs":[{"t\u0079pe":"web_search"}]}}`))
	f.Add([]byte(`{"a":"\\\"}","background":false,"mcp_servers":[],` +
		`"tools":[{"type":"custom","schema":{"url":"x"}}],"b":[-1e3,{"url":"data:","image_url":"data:"}]}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		read, _ := decode(content)
		for protocol, rules := range protocols {
			searches, err := rules.screen(iotest.HalfReader(bytes.NewReader(content)), map[string]member{})
			if err != nil {
				continue
			}
			if !json.Valid(anyString.ReplaceAll(content, []byte(`""`))) || !searches && rules.reachesOut(read, "") {
				t.Fatalf("%T is sent %q", protocol, content)
			}
		}
	})
}

// randomValue has strings that end, and have their escapes, at any place in the screen's buffer.
func randomValue(r *rand.Rand, depth int) any {
	texts := []string{"", "data:x", "custom", "function", "mcp", "web_search", `\`, `"`, `\"`, "é\n"}
	switch kind := r.IntN(8); {
	case kind == 0:
		return strings.Repeat("x", r.IntN(3)) + strings.Repeat(texts[6+r.IntN(4)], r.IntN(20_000))
	case kind == 1:
		return []any{nil, false, true, json.Number("-1.5e3")}[r.IntN(4)]
	case kind < 4 || depth == 0:
		return texts[r.IntN(len(texts))]
	case kind < 6:
		list := []any{}
		for range r.IntN(3) {
			list = append(list, randomValue(r, depth-1))
		}
		return list
	}
	return randomObject(r, depth-1)
}

func randomObject(r *rand.Rand, depth int) map[string]any {
	names := []string{"model", "content", "tools", "url", "image_url", "schema", `a"\`, "text"}
	object := map[string]any{}
	for range r.IntN(4) {
		object[names[r.IntN(len(names))]] = randomValue(r, depth)
	}
	if r.IntN(3) == 0 {
		object["type"] = randomValue(r, 0)
	}
	return object
}

// inPieces gives a few bytes at a time, as a network may.
type inPieces struct {
	content io.Reader
	random  *rand.Rand
}

func (p inPieces) Read(to []byte) (int, error) {
	return p.content.Read(to[:min(len(to), 1+p.random.IntN(9))])
}

func TestCALL1TheScreenAgreesWithAnotherParserAndChangesOnlyWhatIsSet(t *testing.T) {
	r := rand.New(rand.NewPCG(16, 1))
	scratch := t.TempDir()
	verdicts := map[bool]int{}
	for range 600 {
		request := randomObject(r, 3)
		content, _ := json.MarshalIndent(request, "", strings.Repeat(" ", r.IntN(2)))
		b, err := readBody(inPieces{bytes.NewReader(content), r}, -1, messagesRules, scratch)
		stopped := err != nil || b.searches
		verdicts[stopped]++
		if stopped != messagesRules.reachesOut(request, "") {
			t.Fatalf("%.900s: stopped is %v, with %v", content, stopped, err)
		}
		if stopped {
			continue
		}
		if model, _ := request["model"].(string); len(model) < 100 && b.field("model").Str != model {
			t.Fatalf("%.900s has the model %q", content, b.field("model").Str)
		}
		b.set("model", []byte(`"other"`))
		request["model"] = "other"
		var out http.Request
		b.attach(&out)
		sent, _ := io.ReadAll(out.Body)
		if read, _ := decode(sent); !reflect.DeepEqual(read, request) || int64(len(sent)) != out.ContentLength {
			t.Fatalf("%.900s is sent as %.900s", content, sent)
		}
	}
	if min(verdicts[true], verdicts[false]) < 100 {
		t.Errorf("the requests are lopsided: %v", verdicts)
	}
}

func BenchmarkScreen(b *testing.B) {
	code, _ := json.Marshal(strings.Repeat("\tif err := open(\"name\"); err != nil {\n\t\treturn err\n\t}\n", 12))
	exchange := fmt.Sprintf(`{"role":"assistant","content":[{"type":"tool_use","id":"toolu_1","name":"Bash",`+
		`"input":{"command":"cat a.go"}}]},{"role":"user","content":[{"type":"tool_result","content":%s}]},`, code)
	content := []byte(`{"messages":[` + strings.Repeat(exchange, 1<<20/len(exchange)) + `{}]}`)
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		if _, err := messagesRules.screen(bytes.NewReader(content), map[string]member{}); err != nil {
			b.Fatal(err)
		}
	}
}
