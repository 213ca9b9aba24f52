// Package output holds an agent's answers to its `output` schema, and lays them out as cards.
package output

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode"

	"parley/internal/domain/event"
	"parley/internal/domain/form"
)

// maxTries bounds the places at which a long answer is tried as JSON.
const maxTries = 20

// Read finds the JSON with which an answer ends, bare or in a code block. The error says why it does not fit.
// With no JSON, the result has no Value.
func Read(answer string, schema *form.Schema) (event.Result, error) {
	end := strings.TrimRightFunc(strings.TrimRight(strings.TrimRightFunc(answer, unicode.IsSpace), "`"), unicode.IsSpace)
	for at, tries := len(end)-len(strings.TrimSpace(end)), 0; at < len(end) && tries < maxTries; {
		line, _, _ := strings.Cut(end[at:], "\n")
		if opens := strings.HasPrefix(line, "{") || strings.HasPrefix(line, "["); opens || at+len(line) == len(end) {
			var value bytes.Buffer
			if tries++; json.Compact(&value, []byte(end[at:])) == nil {
				before := strings.TrimRight(answer[:at], " \n")
				if fence := strings.LastIndexByte(before, '\n') + 1; strings.HasPrefix(before[fence:], "```") && strings.HasSuffix(strings.TrimSpace(answer), "```") {
					before = strings.TrimRight(before[:fence], " \n")
				}
				err := schema.Check(value.Bytes())
				return event.Result{Value: value.Bytes(), Bytes: len(answer) - len(before), Fits: err == nil}, err
			}
		}
		at += len(line) + 1
	}
	return event.Result{}, errors.New("it does not end in JSON that begins on a line of its own")
}
