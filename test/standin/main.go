// Standin speaks Claude Code's protocol, for the benchmarks and the chaos run. It answers at once,
// unless its messages hold marks such as "mark-3-14". It then sends those to the model, and answers with them.
package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	recalled = regexp.MustCompile(`(?s)<parley-(transcript|cut-off|context)\b.*?</parley-(transcript|cut-off|context)>`)
	mark     = regexp.MustCompile(`mark-\d+-\d+`)
)

func main() {
	const session = `"session_id":"00000000-0000-4000-8000-000000000000"`
	lines := bufio.NewScanner(os.Stdin)
	for lines.Buffer(nil, 8<<20); lines.Scan(); {
		line := gjson.ParseBytes(lines.Bytes())
		if line.Get("type").Str == "control_request" {
			fmt.Printf(`{"type":"control_response","response":{"subtype":"success","request_id":%s}}`+"\n", line.Get("request_id").Raw)
			continue
		}
		answer := strings.Join(mark.FindAllString(recalled.ReplaceAllString(strings.Join(texts(line), ""), ""), -1), " ")
		if answer == "" {
			answer = "An answer."
		} else if err := call(answer); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		fmt.Printf(`{"type":"stream_event",%s,"event":{"type":"content_block_delta","delta":{"text":%q}}}`+"\n"+
			`{"type":"result",%[1]s,"user_message_uuids":[%[3]s]}`+"\n", session, answer, line.Get("uuid").Raw)
	}
}

func texts(line gjson.Result) (all []string) {
	for _, text := range line.Get("message.content.#.text").Array() {
		all = append(all, text.Str)
	}
	return all
}

func call(text string) error {
	body := fmt.Sprintf(`{"model":"claude-haiku-5-5","messages":[{"role":"user","content":%q}]}`, text)
	req, err := http.NewRequest(http.MethodPost, os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY"))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err = io.Copy(io.Discard, resp.Body); err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("the model answered %s", resp.Status)
	}
	return err
}
