package output

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"parley/internal/domain/form"
	"parley/internal/domain/markdown"
)

func FuzzSHOW11AResultIsTheAnswersEndAndItsCardIsSmall(f *testing.F) {
	f.Add("Words.\n\n```json\n{\"rows\": [{\"a\":1},\n{\"b\":\"```\"}]}\n```\n")
	f.Add("{\n42")
	f.Add("\n\nWords.\n{}")
	schema, _ := form.Read(`{"type":["object","array"]}`)
	f.Fuzz(func(t *testing.T, answer string) {
		r, err := Read(answer, schema)
		if r.Fits != (err == nil) {
			t.Fatalf("got %+v, %v", r, err)
		} else if r.Value == nil {
			return
		}
		end := strings.TrimSpace(strings.TrimRight(strings.TrimSpace(answer[len(answer)-r.Bytes:]), "`"))
		if strings.HasPrefix(end, "```") {
			_, end, _ = strings.Cut(end, "\n")
		}
		var spelt bytes.Buffer
		if json.Compact(&spelt, []byte(end)) != nil || !bytes.Equal(spelt.Bytes(), r.Value) {
			t.Fatalf("%s is not what %q spells", r.Value, end)
		}
		if fences := markdown.Read(Block(r)).Fences; len(fences) != 1 || fences[0].End != len(Block(r)) {
			t.Fatalf("%q is not one block", Block(r))
		}
		if c, ok := CardOf(r); ok && (!r.Fits || len(c.Rows) > maxRows || len(c.Rows[0]) > maxKeys) {
			t.Fatalf("got %+v", c)
		}
	})
}
