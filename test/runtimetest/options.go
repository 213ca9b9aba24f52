package runtimetest

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
)

// Effort is the level that a request of either protocol asks for.
func Effort(body string) string {
	return gjson.Get(body, "output_config.effort").Str + gjson.Get(body, "reasoning.effort").Str
}

// offersSearch goes by a program's last word on the tool, since its earlier ones stay in the history.
func offersSearch(body string) bool {
	if at := strings.LastIndex(body, "WebSearch"); at >= 0 {
		return strings.LastIndex(body[:at], "now available") > strings.LastIndex(body[:at], "no longer available")
	}
	return strings.Contains(gjson.Get(body, `input.#(type=="additional_tools")#|@reverse|0`).Raw, "web__run")
}

// TakesOptions checks that a resumed session has the options that it starts with, and none of its earlier ones.
func TakesOptions(t *testing.T, program runtime.Runtime, provider model.Provider) {
	r := newRig(t, program, provider)
	type seen struct {
		effort           string
		searches, anHour bool
	}
	run := func(effort string, on bool) seen {
		r.spec.Effort, r.spec.WebSearch, r.spec.HourCache = effort, on, on
		r.start()
		r.ask("Hello.")
		r.session.Close()
		body := r.lastRequest().Body
		if !strings.Contains(body, `"name":"Bash"`) && !strings.Contains(body, "exec_command") {
			t.Error("the model has lost its shell")
		}
		return seen{
			effort:   Effort(body),
			searches: offersSearch(body),
			anHour:   strings.Contains(body, `"ttl":"1h"`),
		}
	}
	usual := run("", false)
	if usual.effort == "" || usual.effort == "xhigh" || usual.searches || usual.anHour {
		t.Errorf("with no options, the call has %+v", usual)
	}
	want := seen{effort: "xhigh", searches: true, anHour: provider == model.Anthropic}
	if got := run("xhigh", true); got != want {
		t.Errorf("with options, the call has %+v", got)
	}
	if got := run("", false); got != usual {
		t.Errorf("with the options taken back, the call has %+v, and it began with %+v", got, usual)
	}
}
