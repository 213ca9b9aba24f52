package command

import (
	"testing"

	"parley/internal/domain/chat"
)

func TestTURN6StopWorksAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]bool{
		"!stop":                        true,
		" !STOP! ":                     true,
		"<@U1>: !stop":                 true,
		"<@U1>\u00a0*!stop*":           true,
		"`!stop`":                      true,
		"```\n!stop\n```":              true,
		"！stop now":                    true,
		"!stop, please":                true,
		"`!stop` please":               true,
		"`!stop` would end it, right?": false,
		"stop":                         false,
		"please !stop":                 false,
		"> !stop":                      false,
		"![stop](x.png)":               false,
	} {
		if call, ok := Parse(chat.Inbound{Text: text}); ok != want || ok && call.Name != "stop" {
			t.Errorf("%q: got %+v, %v", text, call, ok)
		}
	}
}
