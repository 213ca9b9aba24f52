package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// timing is a message such as "time 50 calls of 1000000 bytes of code".
var timing = regexp.MustCompile(`time (\d+) calls of (\d+) bytes of (code|document)`)

// timeCalls carries out a timing, and gives the median wait for a response's first byte.
func timeCalls(order []string) (string, error) {
	calls, _ := strconv.Atoi(order[1])
	size, _ := strconv.Atoi(order[2])
	body := conversation(size)
	if order[3] == "document" {
		body = document(size)
	}
	waits := make([]time.Duration, calls)
	for i := range waits {
		var err error
		if waits[i], err = post(body); err != nil {
			return "", err
		}
		// A tool runs between two calls.
		time.Sleep(10 * time.Millisecond)
	}
	slices.Sort(waits)
	return waits[calls/2].String(), nil
}

const request = `{"model":"claude-haiku-5-5","stream":true,"messages":[%s]}`

// conversation is many tool calls whose results are code, with its quotes and line breaks.
func conversation(size int) string {
	code, _ := json.Marshal(strings.Repeat("\tif err := open(\"name\"); err != nil {\n\t\treturn err\n\t}\n", 20))
	exchange := fmt.Sprintf(`{"role":"assistant","content":[{"type":"tool_use","id":"toolu_1","name":"Bash",`+
		`"input":{"command":"cat a.go"}}]},{"role":"user","content":[{"type":"tool_result","content":%s}]}`, code)
	return fmt.Sprintf(request, strings.Join(slices.Repeat([]string{exchange}, 1+size/len(exchange)), ","))
}

// document is one attachment, in one string.
func document(size int) string {
	const message = `{"role":"user","content":[{"type":"document","source":{"type":"base64","data":"%s"}}]}`
	return fmt.Sprintf(request, fmt.Sprintf(message, strings.Repeat("A", size)))
}
