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
	value, start, found := findJSON(answer)
	if !found {
		return event.Result{}, errors.New("it does not end in JSON that begins on a line of its own")
	}
	words := strings.TrimRight(answer[:start], " \n")
	lastLine := strings.LastIndexByte(words, '\n') + 1
	fenced := strings.HasPrefix(words[lastLine:], "```") && strings.HasSuffix(strings.TrimSpace(answer), "```")
	if fenced {
		words = strings.TrimRight(words[:lastLine], " \n")
	}
	err := schema.Check(value)
	return event.Result{Value: value, Bytes: len(answer) - len(words), Fits: err == nil}, err
}

// findJSON returns the JSON with which an answer ends, made compact, and the offset at which it begins.
func findJSON(answer string) (value []byte, start int, found bool) {
	text := strings.TrimRightFunc(answer, unicode.IsSpace)
	text = strings.TrimRight(text, "`")
	text = strings.TrimRightFunc(text, unicode.IsSpace)

	at := len(text) - len(strings.TrimSpace(text))
	tries := 0
	for at < len(text) && tries < maxTries {
		line, _, _ := strings.Cut(text[at:], "\n")
		opens := strings.HasPrefix(line, "{") || strings.HasPrefix(line, "[")
		isLast := at+len(line) == len(text)
		if opens || isLast {
			tries++
			var compact bytes.Buffer
			if json.Compact(&compact, []byte(text[at:])) == nil {
				return compact.Bytes(), at, true
			}
		}
		at += len(line) + 1
	}
	return nil, 0, false
}
