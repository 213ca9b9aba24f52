package ask

import (
	"encoding/json"
	"slices"
	"testing"

	"parley/internal/domain/event"
)

func FuzzGRANT7AMarkedValueIsFixedWhateverStandsBesideIt(f *testing.F) {
	f.Add(`[{"to":1},{"a.b":[[]]}]`, "kim@example.com")
	f.Fuzz(func(t *testing.T, other, to string) {
		if !json.Valid([]byte(other)) {
			return
		}
		quoted, _ := json.Marshal(to) // a string cannot fail
		object := `{"other":` + other + `,"TO":` + string(quoted) + `}`
		fixed := Fixed(object, nil, map[string]event.Mark{"to": event.Recipient}, nil)
		if !slices.Contains(fixed, event.Fixed{Name: "TO", Value: string(quoted)}) {
			t.Fatalf("of %s, these are fixed: %q", object, fixed)
		}
	})
}
