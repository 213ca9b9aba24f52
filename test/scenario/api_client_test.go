package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/app/api"
	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface/room"
	"parley/test/servertest"
)

// script calls the API with a token, as another program would.
type script struct {
	w     *world
	token string
}

func (w *world) script(g resource.Grant) script {
	w.Helper()
	token, err := w.node.Ops.People.CreateToken(w.Context(), ops.Local, g)
	w.must(err)
	return script{w, token.Secret}
}

// call sends "METHOD /path", with an Idempotency-Key if one is given, and checks the status.
func (s script) call(status int, route, body string, key ...string) gjson.Result {
	s.w.Helper()
	method, address, _ := strings.Cut(route, " ")
	r := httptest.NewRequestWithContext(s.w.Context(), method, address, strings.NewReader(body))
	r.Header = http.Header{
		"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}, "Idempotency-Key": key,
	}
	got := httptest.NewRecorder()
	api.New(s.w.Context(), s.w.node.Ops, s.w.node.Log).Public().ServeHTTP(got, r)
	if got.Code != status {
		s.w.Errorf("%s: got %d %.300s, want %d", route, got.Code, got.Body, status)
	}
	return gjson.Result{Type: gjson.JSON, Raw: got.Body.String()}
}

func (s script) upload(name, content string) string {
	s.w.Helper()
	return s.call(201, "POST /v1/files?name="+url.QueryEscape(name), content).Get("id").Str
}

// loginCode confirms on the page that a command line with this verifier would print.
func (v visitor) loginCode(verifier string) string {
	v.w.Helper()
	outcome, err := v.Post(resource.LoginPath + resource.Challenge(verifier))
	v.w.must(err)
	return regexp.MustCompile(`value="(\w+)"`).FindStringSubmatch(outcome.Get("dialog").Str)[1]
}

func (w *world) logIn(status int, code, verifier string) script {
	w.Helper()
	body := fmt.Sprintf(`{"code":%q,"verifier":%q}`, code, verifier)
	return script{w, script{w: w}.call(status, "POST /v1/login", body).Get("secret").Str}
}

func TestCLIENT2ATokenNeedsBothTheCodeAndTheVerifier(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		page := resource.LoginPath + resource.Challenge("mine")
		w.wantText(ana.get(page), "<b>ana</b>", "role member")
		ana.refused("cut short", page[:len(page)-1])
		stranger := &servertest.Visitor{URL: consoleURL, Client: &http.Client{Transport: w}}
		_, err := stranger.Post(page)
		w.wantText(fmt.Sprint(err), "401")

		// Whoever made the link has its verifier, and a click gives them nothing. Whoever sees the code lacks that.
		code := ana.loginCode("mine")
		w.logIn(401, "", "mine")
		w.logIn(401, resource.Challenge("mine"), "mine")
		w.logIn(401, code, "theirs")
		w.logIn(401, code, resource.Challenge("mine"))
		cli := w.logIn(201, code, "mine")
		w.logIn(401, code, "mine")
		w.wantNotStored(cli.token)
		w.same(cli.call(200, "GET /v1/login", "").Get("[name,role]").Raw, `["ana","member"]`)

		late := ana.loginCode("mine")
		w.pass(6 * time.Minute)
		w.logIn(401, late, "mine")

		// The next holder of a name gets nothing from the last one's code.
		ben := w.visitor("ben", account.Member)
		code = ben.loginCode("mine")
		_, err = w.node.Ops.People.RemoveUser(w.Context(), ops.Local, "ben")
		w.must(err)
		w.visitor("ben", account.Admin)
		w.logIn(401, code, "mine")
	})
}

func TestCLIENT2ALoginHasItsAccountsRoleUntilItsLogout(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Viewer)
		cli, other := w.logIn(201, ana.loginCode("a"), "a"), w.logIn(201, ana.loginCode("b"), "b")
		cli.call(200, "GET /v1/conversations", "")
		cli.call(403, "POST /v1/conversations", `{"agent":"echo","text":"hi"}`)
		cli.call(403, "GET /v1/tokens", "")
		w.visitor("ana", account.Admin)
		tokens := cli.call(200, "GET /v1/tokens", "").Get("tokens")
		lasts := tokens.Get("0.expires").Time().Sub(tokens.Get("0.created").Time())
		w.same(lasts.Round(time.Hour).String(), "720h0m0s")
		cli.call(403, "POST /v1/tokens", "{}")

		cli.call(200, "DELETE /v1/login", "")
		cli.call(401, "GET /v1/conversations", "")
		w.wantText(other.call(200, "GET /v1/audit", "").Get("entries.0.[actor,action]").Raw, "ana", "revocation")
	})
}

func TestCLIENT6AnUploadReachesTheTurnOfItsSenderOnly(t *testing.T) {
	scenario(t, func(w *world) {
		ci, other := w.script(resource.Grant{}), w.script(resource.Grant{})
		start := func(ids ...string) string {
			body, _ := json.Marshal(resource.Start{Agent: "echo", Text: "{wait 5s}", Files: ids})
			return string(body)
		}
		log, empty := ci.upload("../../build.log", "\x00\xff"), ci.upload("empty", "")
		key := ci.upload("key.txt", "sk-ant-api03-pasted-0123456789abcdef\n")
		other.call(422, "POST /v1/conversations", start(log))
		ci.call(422, "POST /v1/conversations", start(log, "unknown"))
		ci.call(422, "POST /v1/conversations", start(slices.Repeat([]string{log}, resource.MaxFiles+1)...))
		w.same(ci.call(200, "GET /v1/conversations", "").Get("threads").Raw, "[]")

		id := ci.call(201, "POST /v1/conversations", start(log, empty, key), "k").Get("id").Str
		ci.call(201, "POST /v1/conversations", start(log, empty, key), "k")
		ci.call(409, "POST /v1/conversations", start(log), "k")
		w.pass(2 * time.Second)
		if got := w.placed(); !maps.Equal(got, map[string]string{"build.log": "\x00\xff", "empty": ""}) {
			w.Errorf("the turn has %q", got)
		}
		w.wantPrompt("not openable: key.txt (it is an API key")
		ci.call(422, "POST /v1/conversations", start(log))
		other.call(404, "GET /v1/conversations/"+id+"/files/"+log, "")

		unused := ci.upload("unused", "a")
		w.pass(61 * time.Minute)
		ci.call(422, "POST /v1/conversations", start(unused))
		w.script(resource.Grant{Scopes: []resource.Scope{resource.Operate}}).call(200, "DELETE /v1/conversations/"+id, "")
		if _, err := w.node.Store.GetFile(w.Context(), log); !store.NotFound(err) {
			w.Errorf("the upload outlasted its conversation: %v", err)
		}

		ci.upload("full", strings.Repeat("a", resource.MaxFileSize))
		ci.call(422, "POST /v1/files?name=big", strings.Repeat("a", resource.MaxFileSize+1))
		ci.call(422, "POST /v1/files", "nameless")
	})
}

func TestCLIENT7ARequestWaitsForItsOwnMessagesOutcome(t *testing.T) {
	scenario(t, func(w *world) {
		ci := w.script(resource.Grant{})
		first := ci.call(201, "POST /v1/conversations?wait=600",
			`{"agent":"echo","text":"{say See https://a.example first.}{tool 40s}{say Fine.}"}`)
		w.same(first.Get("answer.[state,ending,text,final]").Raw,
			`["answered","answered","See https://a.example first.\n\nFine.","Fine."]`)
		at := "/v1/conversations/" + first.Get("id").Str + "/messages"
		answer := func(receipt gjson.Result) string { return "GET " + at + "/" + receipt.Get("message").Str + "/answer" }

		slow := ci.call(202, "POST "+at+"?wait=5", `{"text":"{wait 1m}{say Late.}"}`)
		w.same(slow.Get("answer.state").Str, "running")
		w.same(ci.call(200, answer(first), "").Get("final").Str, "Fine.")
		w.same(ci.call(200, answer(slow)+"?wait=600", "").Get("[state,text]").Raw, `["answered","Late."]`)

		outcome := func(text string) gjson.Result {
			return ci.call(202, "POST "+at+"?wait=30", fmt.Sprintf(`{"text":%q}`, text)).Get("answer")
		}
		w.wantText(outcome("!model").Get("[state,text]").Raw, `"answered"`, "model is")
		w.wantText(outcome("{exit}").Get("[state,ending]").Raw, `["failed","failed"]`)
		asking := outcome("{use ask question=Which}")
		ci.call(200, "POST /v1/approvals/"+asking.Get("asks.0").Str, `{"action":"answer","text":"Blue"}`)
		done := ci.call(200, answer(asking)+"?wait=30", "")
		w.wantText(done.Get("[state,asks,text]").Raw, `["answered","`, "Blue")

		ci.call(404, "GET "+at+"/unknown/answer?wait=600", "")
		ci.call(422, answer(first)+"?wait=601", "")
		blind := w.script(resource.Grant{Scopes: []resource.Scope{resource.Write}})
		blind.call(403, "POST "+at+"?wait=5", `{"text":"unsent-words"}`)
		w.wantNotStored("unsent-words")
	})
}

func TestCLIENT5ARequestSetsTheConversationsModel(t *testing.T) {
	scenario(t, func(w *world) {
		ci := w.script(resource.Grant{})
		ci.call(422, "POST /v1/conversations", `{"agent":"echo","text":"hi","model":"--help me"}`)
		id := ci.call(201, "POST /v1/conversations?wait=9", `{"agent":"echo","text":"hi","model":"opus"}`, "k").Get("id")
		ci.call(409, "POST /v1/conversations", `{"agent":"echo","text":"hi","model":"haiku"}`, "k")
		send := "POST /v1/conversations/" + id.Str + "/messages?wait=9"
		w.wantText(ci.call(202, send, `{"text":"!model"}`).Get("answer.text").Str, "model is opus")
		ci.call(202, send, `{"text":"hi","model":"default"}`)
		w.wantText(ci.call(202, send, `{"text":"!model"}`).Get("answer.text").Str, "(the default)")
	})
}

func TestCLIENT8AScriptListsReadsAndPostsInRooms(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		channel := ana.channel("builds", "roster", "echo")
		posts := "/v1" + channel + "/posts"
		ci := w.script(resource.Grant{User: "ana"})
		w.same(ci.call(200, "GET /v1/rooms", "").Get("rooms.0.[name,kind,agents]").Raw, `["builds","channel",["echo"]]`)

		body := fmt.Sprintf(`{"text":"@echo {say Seen.}","files":[%q]}`, ci.upload("log.txt", "red"))
		sent := ci.call(201, "POST "+posts, body, "k")
		id := sent.Get("id").Str
		w.same(ci.call(201, "POST "+posts, body, "k").Get("id").Str, id)
		w.pass(5 * time.Second)
		w.same(ana.answers(channel, room.MainLine), "echo: Seen.")
		w.wantPrompt("log.txt")
		w.same(ci.call(200, "GET "+posts, "").Get("posts.#.[author,agent,text]").Raw,
			`[["ana",false,"@echo {say Seen.}"],["echo",true,"Seen."]]`)
		w.same(ci.call(200, "GET "+posts+"/"+id+"/files/"+sent.Get("files.0.id").Str, "").Raw, "red")

		ci.call(201, "POST "+posts, fmt.Sprintf(`{"text":"under","thread":%q}`, id))
		w.same(ci.call(200, "GET "+posts+"?thread="+id, "").Get("posts.0.[thread,text]").Raw,
			fmt.Sprintf(`[%q,"under"]`, id))
		w.must(w.node.Ops.Rooms.DeletePost(w.Context(), ana.by, path.Base(channel), id))
		w.same(ci.call(200, "GET "+posts, "").Get("posts.0.[deleted,text,files]").Raw, `[true,""]`)
		ci.call(404, "GET "+posts+"?thread=unknown", "")
		ci.call(422, "POST "+posts, `{}`)

		quiet := "/v1" + ana.channel("quiet") + "/posts"
		var want, got []string
		for i := range 2*ops.PostsPerPage + 3 {
			want = append(want, fmt.Sprint(i))
			ci.call(201, "POST "+quiet, fmt.Sprintf(`{"text":"%d"}`, i))
		}
		for query := "?"; query != "?before="; {
			page := ci.call(200, "GET "+quiet+query, "")
			var texts []string
			for _, text := range page.Get("posts.#(agent==false)#.text").Array() {
				texts = append(texts, text.Str)
			}
			got, query = append(texts, got...), "?before="+page.Get("earlier").Str
		}
		w.same(fmt.Sprint(got), fmt.Sprint(want))
	})
}

func TestCLIENT8ATokenGetsNoMoreInARoomThanItsScopesAndAccount(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Operator)
		w.visitor("vic", account.Viewer)
		open := "/v1" + ana.channel("open", "roster", "echo") + "/posts"
		closed := "/v1" + ana.channel("closed", "private", "true") + "/posts"
		const hello = `{"text":"hello"}`

		nameless := w.script(resource.Grant{})
		viewer := w.script(resource.Grant{User: "vic", Scopes: []resource.Scope{resource.Read}})
		for _, s := range []script{nameless, viewer} {
			w.same(s.call(200, "GET /v1/rooms", "").Get("rooms.#.name").Raw, `["open"]`)
			s.call(200, "GET "+open, "")
			s.call(404, "GET "+closed, "")
			s.call(403, "POST "+open, hello)
		}
		narrow := w.script(resource.Grant{User: "ana", Agents: []string{"echo"}})
		narrow.call(403, "GET /v1/rooms", "")
		narrow.call(403, "GET "+open, "")
		narrow.call(403, "POST "+open, hello)

		plain := w.script(resource.Grant{User: "ana"})
		plain.call(201, "POST "+closed, hello)
		plain.call(422, "POST "+open, fmt.Sprintf(`{"files":[%q]}`, nameless.upload("theirs", "a")))
		for _, text := range []string{"!budget 99", "@echo !budget 99", " @channel **!approve**", "\r\n`!budget 99`"} {
			plain.call(403, "POST "+open, fmt.Sprintf(`{"text":%q}`, text))
		}
		full := w.script(resource.Grant{
			User: "ana", Scopes: []resource.Scope{resource.Read, resource.Write, resource.Operate},
		})
		full.call(201, "POST "+open, `{"text":"@echo !budget 99"}`)
		w.pass(3 * time.Second)
		w.wantText(full.call(200, "GET "+open, "").Raw, "$99.00")
	})
}
