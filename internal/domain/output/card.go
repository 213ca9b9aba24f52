package output

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
)

// These keep a card within what every surface takes.
const (
	maxRows    = 10
	maxColumns = 5
	maxKeys    = 10
	maxName    = 100
	maxCell    = 500
	maxCard    = 5000
)

// Card is a result as rows of facts.
type Card struct {
	Rows [][]chat.Fact
	// More says what is left out, if anything is.
	More string
}

// CardOf lays out a table or key-values. ok is false for any other result, and for one whose text is too long.
func CardOf(r event.Result) (c Card, ok bool) {
	value := gjson.ParseBytes(r.Value)
	if members := value.Get("@values").Array(); value.IsObject() && len(members) == 1 && members[0].IsArray() {
		value = members[0]
	}
	most, unit := maxColumns, "columns"
	if value.IsObject() {
		most, unit = maxKeys, "keys"
	}
	rows := value.Array()
	names, flat := memberNames(rows, most+1)
	if !flat {
		return Card{}, false
	}
	var leftOut []string
	if len(rows) > maxRows {
		leftOut = append(leftOut, fmt.Sprintf("all %d rows", len(rows)))
		rows = rows[:maxRows]
	}
	if len(names) > most {
		leftOut = append(leftOut, "more "+unit)
		names = names[:most]
	}
	if len(leftOut) > 0 {
		c.More = "The console has " + strings.Join(leftOut, " and ") + "."
	}
	c.Rows, ok = factsOf(rows, names)
	if !ok {
		return Card{}, false
	}
	return c, r.Fits && len(names) > 0
}

// memberNames gives up to most of the names in the rows. flat is false unless each row is an object of plain values.
func memberNames(rows []gjson.Result, most int) (names []string, flat bool) {
	for _, row := range rows {
		if !row.IsObject() {
			return nil, false
		}
		for name, cell := range row.ForEach {
			if cell.Type == gjson.JSON {
				return nil, false
			}
			if len(names) < most && !slices.Contains(names, name.Str) {
				names = append(names, name.Str)
			}
		}
	}
	return names, true
}

// factsOf gives the named members of each row. ok is false if their text is too long for a card.
func factsOf(rows []gjson.Result, names []string) (all [][]chat.Fact, ok bool) {
	size := 0
	for _, row := range rows {
		var facts []chat.Fact
		for _, name := range names {
			f := chat.Fact{Name: chat.Visible(name), Value: chat.Visible(form.Shown(row.Get(gjson.Escape(name))))}
			size += len(f.Name) + len(f.Value)
			if len(f.Name) > maxName || len(f.Value) > maxCell || size > maxCard {
				return nil, false
			}
			facts = append(facts, f)
		}
		all = append(all, facts)
	}
	return all, true
}

// Block is a result as a Markdown code block. No line of indented JSON can close its fence.
func Block(r event.Result) string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, r.Value, "", "  ") // it was read as JSON
	return "```json\n" + indented.String() + "\n```"
}

// Words is an answer without the JSON that it ends in.
func Words(s *event.Summary) string {
	if s.Result == nil {
		return s.Text()
	}
	return s.Text()[:max(s.Len()-s.Result.Bytes, 0)]
}

// Markdown is an answer with the JSON that it ends in shown as a code block.
func Markdown(s *event.Summary) string {
	if s.Result == nil {
		return s.Text()
	}
	return strings.TrimSpace(Words(s) + "\n\n" + Block(*s.Result))
}
