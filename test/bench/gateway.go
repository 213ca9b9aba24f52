package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/test/servertest"
	"parley/test/slacktest"
)

// modelCalls compares a call through the gateway, from inside the sandbox, with the same call made directly.
func modelCalls(binary, dir string) error {
	provider := httptest.NewServer(http.HandlerFunc(answerAtOnce))
	defer provider.Close()
	b, done, err := install(binary, dir, setUp{agent: "max_steps: 1000"})
	if err != nil {
		return err
	}
	defer done()
	config, err := os.ReadFile(b.server.Config())
	if err != nil {
		return err
	}
	config = bytes.ReplaceAll(config, []byte(b.model.URL), []byte(provider.URL))
	if err := os.WriteFile(b.server.Config(), config, 0o600); err != nil {
		return err
	}
	if err := b.server.Start(); err != nil {
		return err
	}
	time.Sleep(time.Second)
	for _, order := range []string{
		"200 calls of 50000 bytes of code", "200 calls of 1000000 bytes of code",
		"20 calls of 30000000 bytes of code", "20 calls of 30000000 bytes of document",
	} {
		through, err := b.timeInSandbox("time " + order)
		if err != nil {
			return err
		}
		direct, err := timeDirectly(filepath.Join(dir, "standin"), provider.URL, "time "+order)
		if err != nil {
			return err
		}
		fmt.Printf("%-40s adds %s to %s; the server's peak so far is %.1f MiB\n",
			order, millis(through-direct), millis(direct), servertest.Mebibytes(b.server.PID(), "VmHWM"))
	}
	return nil
}

// answerAtOnce is a provider that takes no time of its own, once it has the whole request.
func answerAtOnce(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, `data: {"type":"message_start","message":{"usage":{"input_tokens":1}}}`, "\n\n")
	_ = http.NewResponseController(w).Flush()
	time.Sleep(5 * time.Millisecond)
	fmt.Fprint(w, `data: {"type":"message_stop"}`, "\n\n")
}

func (b bench) timeInSandbox(order string) (time.Duration, error) {
	root := b.slack.Say(slacktest.Ana, slacktest.General, b.app.Mention()+" "+order)
	select {
	case <-b.shown:
	case <-time.After(time.Minute):
		return 0, errors.New("no answer came: " + b.server.Log())
	}
	return time.ParseDuration(strings.TrimSpace(b.app.Posts(root)[0].Body()))
}

func timeDirectly(standin, url, order string) (time.Duration, error) {
	cmd := exec.Command(standin)
	cmd.Env = []string{"ANTHROPIC_BASE_URL=" + url}
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"uuid":"","message":{"content":[{"text":%q}]}}`, order))
	out, err := cmd.Output()
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(gjson.GetBytes(out, "event.delta.text").Str)
}
