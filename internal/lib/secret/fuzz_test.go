package secret

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzSHOW7NoSpellingInJSONKeepsASecret(f *testing.F) {
	const known = "hunter2/hunter2"
	f.Add([]byte(`{"a\\":["\"", "x hunter2\/\u0068unter2", 1],"hunter2/hunter2":null}`))
	m := NewMasker(known)
	f.Fuzz(func(t *testing.T, text []byte) {
		var value any
		if json.Unmarshal(text, &value) != nil {
			return
		}
		err := json.Unmarshal([]byte(m.MaskJSON(text)), &value)
		if plain, _ := json.Marshal(value); err != nil || strings.Contains(string(plain), known) {
			t.Fatalf("got %s, %v", plain, err)
		}
	})
}
