package giteatest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Runner plays a runner of Actions for one repository, in the JSON form of the runners' protocol. It runs nothing.
type Runner struct {
	host        *Host
	uuid, token string
}

// Workflow is a file for .gitea/workflows with two jobs, lint and test, that run at each push.
const Workflow = `name: ci
on: push
jobs:
  lint: {runs-on: played, steps: [{run: make lint}]}
  test: {runs-on: played, steps: [{run: make test}]}
`

// NewRunner registers a runner.
func (h *Host) NewRunner() *Runner {
	h.t.Helper()
	token := gjson.GetBytes(h.read("/actions/runners/registration-token"), "token").Str
	r := &Runner{host: h}
	made := r.call("Register", fmt.Sprintf(`{"name": "played", "token": %q, "labels": ["played"]}`, token))
	r.uuid = made.Get("runner.uuid").Str
	r.token = made.Get("runner.token").Str
	return r
}

// Fail takes the next job that waits, and fails it with a log. "JOB" in the log stands for the job's name, which Fail
// returns.
func (r *Runner) Fail(log string) (job string) {
	r.host.t.Helper()
	var task gjson.Result
	r.host.await("a job for the runner", func() bool {
		task = r.call("FetchTask", `{}`).Get("task")
		return task.Exists()
	})
	job = task.Get("context.job").Str
	type row struct {
		Time    time.Time `json:"time"`
		Content string    `json:"content"`
	}
	var rows []row
	for line := range strings.SplitSeq(strings.ReplaceAll(log, "JOB", job), "\n") {
		rows = append(rows, row{Time: time.Now(), Content: line})
	}
	encoded, err := json.Marshal(rows)
	must(r.host.t, err)
	id := task.Get("id").Raw
	r.call("UpdateLog", fmt.Sprintf(`{"taskId": %s, "rows": %s, "noMore": true}`, id, encoded))
	stopped := time.Now().UTC().Format(time.RFC3339)
	r.call("UpdateTask", fmt.Sprintf(`{"state": {"id": %s, "result": "RESULT_FAILURE", "stoppedAt": %q}}`, id, stopped))
	return job
}

func (r *Runner) call(method, body string) gjson.Result {
	t := r.host.t
	t.Helper()
	address := r.host.Server.URL + "/api/actions/runner.v1.RunnerService/" + method
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, bytes.NewBufferString(body))
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Runner-Uuid", r.uuid)
	request.Header.Set("X-Runner-Token", r.token)
	response, err := r.host.Client.Do(request)
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s: %s", method, response.Status, answer)
	}
	return gjson.ParseBytes(answer)
}
