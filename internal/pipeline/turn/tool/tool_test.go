package tool

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"parley/internal/domain/form"
)

func TestASK2EveryToolHasASchemaAndAUsualAction(t *testing.T) {
	for _, tool := range own {
		if _, err := form.Read(tool.Schema); err != nil || tool.Usual == "" {
			t.Errorf("%s: the usual action is %q, and the schema gives %v", tool.Name, tool.Usual, err)
		}
	}
}

// A tool that joins this list is exempt from the speaker's consent in a held turn, so that takes a decision.
func TestASK13OnlyTheseToolsAreExemptFromConsent(t *testing.T) {
	inside := slices.DeleteFunc(Names(), func(name string) bool { return slices.Contains(Outward(), name) })
	want := []string{"attach", "ask", "read_channel", "read_pull_request", "read_issue", "search_issues", "deliveries"}
	if !slices.Equal(inside, want) {
		t.Errorf("got %q, want %q", inside, want)
	}
}

// A speaker who is asked only for consent could otherwise turn a call to an item that an operator decides on.
func TestTOOL8NoEditChangesACallsItem(t *testing.T) {
	for _, tool := range []ownTool{comment, updatePullRequest, reviewPullRequest} {
		schema, err := form.Read(tool.Schema)
		if err != nil {
			t.Fatal(err)
		}
		var editable []string
		for _, field := range schema.Of(`{"item":"7","text":"Hello"}`).Fields {
			editable = append(editable, field.Name)
		}
		if slices.Contains(editable, "item") || !slices.Contains(editable, "text") {
			t.Errorf("the form of %s has %q", tool.Name, editable)
		}
	}
}

// Every model call of an agent with a forge pays for these bytes.
func TestTOOL1TheForgesToolsAreShort(t *testing.T) {
	size := 0
	for _, tool := range []ownTool{
		readPullRequest, readIssue, searchIssues, openPullRequest, updatePullRequest, comment, reviewPullRequest,
		approvePullRequest, mergePullRequest,
	} {
		var schema bytes.Buffer
		if err := json.Compact(&schema, []byte(tool.Schema)); err != nil {
			t.Fatal(err)
		}
		size += len(tool.Name) + len(tool.Description) + schema.Len()
		t.Logf("%d bytes with %s", size, tool.Name)
	}
	if size > 4<<10 {
		t.Errorf("their definitions have %d bytes", size)
	}
}
