package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxDepth is far more than the APIs' own structures have.
const maxDepth = 24

// screen refuses a request that would use the provider as a way around the sandbox's network.
// It visits every member, so a repeated key cannot show it one thing and the provider another.
func (d dialect) screen(body []byte) error {
	if !json.Valid(body) {
		return errors.New("the request is not plain JSON")
	}
	return d.visit(gjson.ParseBytes(body), "", 0)
}

// visit checks what is in a value. under is the name of the member that holds it, or holds its array.
func (d dialect) visit(v gjson.Result, under string, depth int) (err error) {
	if depth > maxDepth {
		return errors.New("the request is nested too deeply")
	}
	v.ForEach(func(key, value gjson.Result) bool {
		name := key.Str
		if v.IsArray() {
			name = under
		}
		switch {
		case slices.Contains(d.opaque, name):
		case slices.Contains(d.remote, name) && asksForSomething(value):
			err = fmt.Errorf("%q would have the provider act outside the sandbox", name)
		case under == "tools" && name == "type" && !d.local(value.Str):
			err = fmt.Errorf("the tool %.40q runs at the provider, outside the sandbox", value.Str)
		case value.Type == gjson.JSON:
			err = d.visit(value, name, depth+1)
		}
		return err == nil
	})
	return err
}

func asksForSomething(v gjson.Result) bool {
	return v.Type != gjson.Null && v.Type != gjson.False && v.Raw != "[]" && !strings.HasPrefix(v.Str, "data:")
}

func (d dialect) local(toolType string) bool {
	return toolType == "" || slices.ContainsFunc(d.localTools, func(prefix string) bool { return strings.HasPrefix(toolType, prefix) })
}
