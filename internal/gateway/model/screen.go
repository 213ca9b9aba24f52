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

// screenRules say which parts of a protocol's requests reach beyond the sandbox.
type screenRules struct {
	// localTools begins the type of each tool that the caller runs itself. A plain function has no type.
	localTools []string
	// remote names the request fields that make the provider reach out, or work on unmetered.
	remote []string
	// opaque names the fields whose content is the caller's own JSON, which the provider does not act on.
	opaque []string
}

// screen refuses a request that would use the provider as a way around the sandbox's network.
// It visits every member, so a repeated key cannot show it one thing and the provider another.
func (r screenRules) screen(body []byte) error {
	if !json.Valid(body) {
		return errors.New("the request is not plain JSON")
	}
	return r.visit(gjson.ParseBytes(body), "", 0)
}

// visit checks what is in a value. under is the name of the member that holds it, or holds its array.
func (r screenRules) visit(v gjson.Result, under string, depth int) (err error) {
	if depth > maxDepth {
		return errors.New("the request is nested too deeply")
	}
	v.ForEach(func(key, value gjson.Result) bool {
		name := key.Str
		if v.IsArray() {
			name = under
		}
		switch {
		case slices.Contains(r.opaque, name):
		case slices.Contains(r.remote, name) && asksForSomething(value):
			err = fmt.Errorf("%q would have the provider act outside the sandbox", name)
		case under == "tools" && name == "type" && !r.isLocal(value.Str):
			err = fmt.Errorf("the tool %.40q runs at the provider, outside the sandbox", value.Str)
		case value.Type == gjson.JSON:
			err = r.visit(value, name, depth+1)
		}
		return err == nil
	})
	return err
}

func asksForSomething(v gjson.Result) bool {
	return v.Type != gjson.Null && v.Type != gjson.False && v.Raw != "[]" && !strings.HasPrefix(v.Str, "data:")
}

func (r screenRules) isLocal(toolType string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(toolType, prefix) }
	return toolType == "" || slices.ContainsFunc(r.localTools, begins)
}
