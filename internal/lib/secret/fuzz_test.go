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

func FuzzSHOW7ASecretsBeginningIsHeldBackAndSoIsAWrongGuessAtIt(f *testing.F) {
	f.Add("a table |---", "-----BEGIN KEY-----\nZq81xLm4", uint8(22))
	f.Add("sk-", "sk-sk-topsecret", uint8(8))
	f.Fuzz(func(t *testing.T, before, value string, known uint8) {
		if int(known) >= len(value) || known <= Opening {
			return
		}
		good := value[:known]
		if held := Unfinished(before+good, value); held < len(good) {
			t.Fatalf("only %d bytes of %q are held back", held, good)
		}
		bad := good[:known-1] + "?"
		if !isSpace(good[known-1]) && Unfinished(bad, value) != len(bad) {
			t.Fatalf("%q is treated otherwise than %q", bad, good)
		}
	})
}

func FuzzSHOW7EachPartOfASecretIsMasked(f *testing.F) {
	f.Add("postgres://app:Zq81xLm4@db/app")
	f.Add(`{"a":{"private_key":"-----BEGIN KEY-----\nZq81xLm4\n"}}`)
	f.Fuzz(func(t *testing.T, value string) {
		parts := Parts(value)
		masker := NewMasker(parts...)
		for _, part := range parts {
			if got := masker.Mask(part); CanMask(part) && got != Mark {
				t.Fatalf("%q is shown as %q", part, got)
			}
		}
	})
}
