package acp

import (
	"reflect"
	"testing"

	"parley/internal/domain/event"
	"parley/internal/runtime"
	"parley/test/runtimetest"
)

func TestLONG6APlanIsTheToDoList(t *testing.T) {
	events := replay(t, update(`{"sessionUpdate":"plan","entries":[`+
		`{"content":"Read","priority":"high","status":"completed"},`+
		`{"content":"Fix","priority":"low","status":"in_progress"}]}`)+endOfTurn)
	want := []runtime.Todos{{Items: []event.Todo{
		{Text: "Read", State: event.Completed}, {Text: "Fix", State: event.InProgress},
	}}}
	if got := runtimetest.Only[runtime.Todos](events); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
