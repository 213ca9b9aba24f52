package api

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// lacks lists the places where a description no longer has what an earlier one had. Lists may grow and change order.
func lacks(now, earlier gjson.Result, path string) (gone []string) {
	switch {
	case earlier.IsObject():
		members := now.Map()
		for key, value := range earlier.Map() {
			if key != "summary" {
				gone = append(gone, lacks(members[key], value, path+" "+key)...)
			}
		}
	case earlier.IsArray():
		for _, item := range earlier.Array() {
			if !slices.ContainsFunc(now.Array(), func(n gjson.Result) bool { return lacks(n, item, "") == nil }) {
				gone = append(gone, path+" "+item.Raw)
			}
		}
	case now.String() != earlier.String():
		gone = append(gone, path)
	}
	return gone
}

func TestTheReleasedVersionsCallsAreStillDescribed(t *testing.T) {
	read := func(path string) gjson.Result {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return gjson.ParseBytes(text)
	}
	now, released := read("../../../docs/openapi.json"), read("testdata/released.json")
	for _, place := range lacks(now, released, "") {
		t.Errorf("changed or gone:%.300s", place)
	}
	for _, body := range released.Get("paths.@values.#.post.requestBody|@flatten").Array() {
		ref := body.Get("content.application/json.schema.$ref").Str
		required := strings.ReplaceAll(strings.TrimPrefix(ref, "#/"), "/", ".") + ".required"
		if more := lacks(released.Get(required), now.Get(required), required); more != nil {
			t.Errorf("a request needs more than it did: %v", more)
		}
	}
}
