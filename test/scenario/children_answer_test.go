package scenario

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/app/resource"
)

func TestCLIENT7CHILD3ARequestWaitsForTheChildrensSummary(t *testing.T) {
	scenario(t, func(w *world) {
		ci := w.script(resource.Grant{})
		start := func(task string) (answer gjson.Result, conversation, wait string) {
			body := fmt.Sprintf(`{"agent":"echo","text":%q}`, startChildren(task))
			got := ci.call(http.StatusCreated, "POST /v1/conversations?wait=60", body)
			conversation = "/v1/conversations/" + got.Get("id").Str
			wait = "GET " + conversation + "/messages/" + got.Get("message").Str + "/answer?wait=60"
			return got.Get("answer"), conversation, wait
		}
		answer, _, _ := start("{wait 20s}{say ok}")
		w.same(answer.Get("[state,final]").Raw, `["answered","Summary."]`)

		answer, _, wait := start("{consult ask question=Which}")
		w.same(answer.Get("[state,final,say]").Raw, `["running","Started.","Waiting for the children."]`)
		ci.call(http.StatusOK, "POST /v1/approvals/"+answer.Get("asks.0").Str, `{"action":"answer","text":"Blue"}`)
		w.same(ci.call(http.StatusOK, wait, "").Get("[state,final]").Raw, `["answered","Summary."]`)

		_, conversation, wait := start("{wait 10m}")
		ci.call(http.StatusOK, "POST "+conversation+"/stop", "")
		w.wantText(ci.call(http.StatusOK, wait, "").Get("[state,say]").Raw, `"failed"`, "there is no summary")
	}, sumsUp)
}

func TestCLIENT7ARestoreGivesAnOutcomeToAllThatItDrops(t *testing.T) {
	scenario(t, func(w *world) {
		ci := w.script(resource.Grant{})
		var waits []string
		// The child takes the only place, so the second message has no turn yet.
		for _, text := range []string{startChildren("{wait 1h}"), "{say Never.}"} {
			body := fmt.Sprintf(`{"agent":"echo","text":%q}`, text)
			got := ci.call(http.StatusCreated, "POST /v1/conversations?wait=5", body)
			waits = append(waits, "GET /v1/conversations/"+got.Get("id").Str+"/messages/"+got.Get("message").Str+"/answer")
		}
		w.restartAsRestored()
		for _, wait := range waits {
			w.wantText(ci.call(http.StatusOK, wait, "").Get("[state,say]").Raw, `"failed"`, "restored from a backup")
		}
	}, maxRunning(1))
}
