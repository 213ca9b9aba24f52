package event

import (
	"encoding/json"
	"testing"
)

func TestASK4AnEditCorrectsTheDetailOfItsCall(t *testing.T) {
	var sum Summary
	for _, body := range []Body{
		ToolStarted{ID: "1", Name: "files_read", Detail: "old.txt"},
		ToolStarted{ID: "2", Name: "files_delete", Detail: "old.txt"},
		Asked{ID: "a", Tool: "files.delete", Arguments: []Argument{{Name: "path", Value: "old.txt"}}},
		Decided{ID: "a", Outcome: Approved, Changed: map[string]json.RawMessage{"path": []byte(`"new.txt"`)}},
	} {
		sum.Add(Event{Body: body})
	}
	if sum.Tools[0].Detail != "old.txt" || sum.Tools[1].Detail != "new.txt" {
		t.Errorf("the calls are %+v", sum.Tools)
	}
}
