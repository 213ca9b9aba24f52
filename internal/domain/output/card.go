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
	maxRows, maxColumns, maxKeys = 10, 5, 10
	maxName, maxCell, maxCard    = 100, 500, 5000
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
	rows, unit, most := value.Array(), "column", maxColumns
	if value.IsObject() {
		unit, most = "key", maxKeys
	}
	var names []string
	for _, row := range rows {
		flat := row.IsObject()
		row.ForEach(func(name, cell gjson.Result) bool {
			if flat = flat && cell.Type != gjson.JSON; len(names) <= most && !slices.Contains(names, name.Str) {
				names = append(names, name.Str)
			}
			return flat
		})
		if !flat {
			return Card{}, false
		}
	}
	var left []string
	if len(rows) > maxRows {
		rows, left = rows[:maxRows], append(left, fmt.Sprintf("all %d rows", len(rows)))
	}
	if len(names) > most {
		names, left = names[:most], append(left, "more "+unit+"s")
	}
	if len(left) > 0 {
		c.More = "The console has " + strings.Join(left, " and ") + "."
	}
	size := 0
	for _, row := range rows {
		var facts []chat.Fact
		for _, name := range names {
			f := chat.Fact{Name: chat.Visible(name), Value: chat.Visible(form.Shown(row.Get(gjson.Escape(name))))}
			if size += len(f.Name) + len(f.Value); len(f.Name) > maxName || len(f.Value) > maxCell || size > maxCard {
				return Card{}, false
			}
			facts = append(facts, f)
		}
		c.Rows = append(c.Rows, facts)
	}
	return c, r.Fits && len(names) > 0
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

// Markdown is an answer with that JSON in a code block.
func Markdown(s *event.Summary) string {
	if s.Result == nil {
		return s.Text()
	}
	return strings.TrimSpace(Words(s) + "\n\n" + Block(*s.Result))
}
