package tools

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/tidwall/gjson"
)

func FuzzASK3PeopleAndTheServerReadTheSameArguments(f *testing.F) {
	f.Add([]byte(`{"to":"ana","t\u006f":"<eve>","deep":[{"n":1,"n":12345678901234567890}]}`))
	f.Add([]byte(`null`))
	f.Fuzz(func(t *testing.T, arguments []byte) {
		got, err := canonical(arguments)
		if err != nil {
			return
		}
		if again, _ := canonical(got); got[0] != '{' || !bytes.Equal(again, got) {
			t.Fatalf("%s became %s", got, again)
		}
		// Of a repeated key, one of these readers takes the first and the other the last.
		var last any
		if json.Unmarshal(got, &last) == nil && !reflect.DeepEqual(last, gjson.ParseBytes(got).Value()) {
			t.Fatalf("%s can be read in two ways", got)
		}
	})
}
