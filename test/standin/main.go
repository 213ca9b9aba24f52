// Standin speaks Claude Code's protocol, for the benchmarks and the chaos run. It answers at once,
// unless its messages hold marks such as "mark-3-14". It then sends those to the model, and answers with them.
// For the chaos run it also keeps a file, starts children and looks again later.
// For a kept data folder it takes the steps that a message lists, and for the timing of features it plays a scene.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

var (
	recalled = regexp.MustCompile(`(?s)<parley-(transcript|cut-off|context)\b.*?</parley-(transcript|cut-off|context)>`)
	mark     = regexp.MustCompile(`mark-\d+-\d+`)
)

// These are the lines that the stand-in prints.
const (
	session     = `"session_id":"00000000-0000-4000-8000-000000000000"`
	controlLine = `{"type":"control_response","response":{"subtype":"success","request_id":%s}}` + "\n"
	textEvent   = `"event":{"type":"content_block_delta","delta":{"text":%q}}`
	textLine    = `{"type":"stream_event",` + session + `,` + textEvent + "}\n"
	resultLine  = `{"type":"result",` + session + `,"user_message_uuids":[%s]}` + "\n"
	abortedLine = `{"type":"result",` + session + `,"terminal_reason":"aborted","user_message_uuids":[%s]}` + "\n"
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == serveFlag {
		fmt.Fprintln(os.Stderr, servePage(os.Args[2]))
		os.Exit(1)
	}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 8<<20)
	for lines.Scan() {
		line := gjson.ParseBytes(lines.Bytes())
		if line.Get("type").Str == "control_request" {
			fmt.Printf(controlLine, line.Get("request_id").Raw)
			continue
		}
		text, err := answer(strings.Join(texts(line), ""), lines)
		if errors.Is(err, errInterrupted) {
			fmt.Printf(abortedLine, line.Get("uuid").Raw)
			continue
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		fmt.Printf(textLine+resultLine, text, line.Get("uuid").Raw)
	}
}

// answer repeats the marks in a prompt's new messages, once the model has had them. The model gets a line each for
// the marks, the errand, the ledger and the errand's details.
func answer(prompt string, input *bufio.Scanner) (string, error) {
	prompt = recalled.ReplaceAllString(prompt, "")
	if cues := cue.FindAllStringSubmatch(prompt, -1); cues != nil {
		return play(cues[len(cues)-1], prompt, input)
	}
	if asked := timing.FindStringSubmatch(prompt); asked != nil {
		return timeCalls(asked)
	}
	if err := takeSteps(prompt); err != nil {
		return "", err
	}
	marks := mark.FindAllString(prompt, -1)
	errand, details := errandIn(prompt)
	if len(marks) == 0 && errand == "" {
		return "An answer.", nil
	}
	ledger, err := record(marks)
	if err != nil {
		return "", err
	}
	report := strings.Join(append([]string{strings.Join(marks, " "), errand, ledger}, details...), "\n")
	const call = `{"model":"claude-haiku-5-5","messages":[{"role":"user","content":%q}]}`
	if _, err := post(fmt.Sprintf(call, report)); err != nil {
		return "", err
	}
	// A turn that has not reached the model may run again, so the tools come after it.
	words := slices.Concat(marks, obey(prompt))
	if errand != "" {
		words = append(words, "did-"+errand)
	}
	return strings.Join(words, " "), nil
}

func texts(line gjson.Result) (all []string) {
	for _, text := range line.Get("message.content.#.text").Array() {
		all = append(all, text.Str)
	}
	return all
}

// post calls the model, and gives the wait for the response's first byte.
func post(body string) (time.Duration, error) {
	req, err := http.NewRequest(http.MethodPost, os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY"))
	began := time.Now()
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	_, _ = resp.Body.Read(make([]byte, 1))
	waited := time.Since(began)
	if _, err := io.Copy(io.Discard, resp.Body); err != nil {
		return 0, err
	}
	if resp.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("the model answered %s", resp.Status)
	}
	return waited, nil
}
