package sentry

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func FuzzATraceHasShortLinesAndNoVariables(f *testing.F) {
	f.Add(`{"function":"f","lineno":3,"filename":"a.go"}`)
	f.Add(`{"module":"` + strings.Repeat("é", 900) + `","lineNo":"x"}`)
	f.Fuzz(func(t *testing.T, frame string) {
		if !gjson.Valid(frame) || !strings.HasPrefix(frame, "{") || len(gjson.Parse(frame).Map()) == 0 {
			return
		}
		traceOf := func(frame string) []string {
			frames := strings.Repeat(frame+",", 2*maxFrames) + frame
			return traceOfAlert(gjson.Parse(`{"exception":{"values":[{"stacktrace":{"frames":[` + frames + `]}}]}}`))
		}
		lines := traceOf(frame)
		if len(lines) != maxFrames+2 || len(lines[maxFrames]) > 310 {
			t.Errorf("got %q", lines)
		}
		if with := traceOf(`{"vars":{"function":"secret"},` + frame[1:]); !reflect.DeepEqual(with, lines) {
			t.Errorf("variables change it to %q", with)
		}
	})
}
