package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/runtime/claude"
)

// caller uses the API on the server's port, as another program would.
type caller struct {
	*rig
	token string
}

func (r *rig) caller(flags ...string) caller {
	return caller{r, strings.TrimSpace(r.parley(append([]string{"token", "create"}, flags...)...))}
}

func (c caller) open(route, body string, headers ...string) *http.Response {
	c.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(c.Context(), method, c.server.URL+path, strings.NewReader(body))
	c.must(err)
	req.Close = true
	for pair := range slices.Chunk(append(headers, "Authorization", "Bearer "+c.token, "Content-Type", "application/json"),
		2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	c.must(err)
	return resp
}

func (c caller) call(status int, route, body string, headers ...string) gjson.Result {
	c.Helper()
	resp := c.open(route, body, headers...)
	defer resp.Body.Close()
	got, _ := io.ReadAll(resp.Body)
	if resp.StatusCode != status {
		c.Errorf("%s: got %d %.300s, want %d", route, resp.StatusCode, got, status)
	}
	return gjson.ParseBytes(got)
}

// next reads one event on a connection of its own.
func (c caller) next(conversation string, after int64) gjson.Result {
	resp := c.open("GET "+conversation+"/events", "", "Last-Event-ID", fmt.Sprint(after))
	defer resp.Body.Close()
	for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			return gjson.Parse(data)
		}
	}
	c.Fatalf("the stream ended with %s", resp.Status)
	return gjson.Result{}
}

func TestLIFE6AStreamThatIsCutAgainAndAgainHasNoGapAndNoRepeat(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		c := r.caller("--name", "ci")
		const first = `{"agent":"echo","text":"{{say Looking.}} {{run echo one}}"}`
		id := c.call(201, "POST /v1/conversations", first, "Idempotency-Key", "a").Get("id").Str
		if again := c.call(201, "POST /v1/conversations", first, "Idempotency-Key", "a").Get("id").Str; again != id {
			r.Errorf("a repeat began %s", again)
		}
		c.call(409, "POST /v1/conversations", `{"agent":"echo","text":"other"}`, "Idempotency-Key", "a")

		at := "/v1/conversations/" + id
		var text string
		for seq, turns := int64(0), 0; turns < 2; seq++ {
			e := c.next(at, seq)
			if e.Get("seq").Int() != seq+1 {
				r.Fatalf("after %d came %s", seq, e)
			}
			switch e.Get("kind").Str {
			case "text":
				text += e.Get("body.text").Str
			case "retract":
				text = text[:len(text)-int(e.Get("body.bytes").Int())]
			case "turn_ended":
				if turns++; turns == 1 {
					r.server.Kill()
					r.start()
				}
				c.call(202, "POST "+at+"/messages", `{"text":"{{say Two.}}"}`, "Idempotency-Key", "b")
			}
		}
		page := c.call(200, "GET "+at+"/transcript?limit=1", "")
		rest := c.call(200, "GET "+at+"/transcript?after="+page.Get("next").Raw, "")
		if text != "Output: oneTwo." || page.Get("turns.0.text").Str+rest.Get("turns.0.text").Str != text ||
			rest.Get("turns.#").Int() != 1 {
			r.Errorf("the stream said %q, and the transcript %s and %s", text, page, rest)
		}
		r.wantText(r.parley("transcript", id), "ci, ", "· Looking.", "· shell: echo one", "Two.")
		r.wantText(c.call(200, "GET /v1/usage", "").Get("spend.#.calls").Raw, "[3]")
		c.call(409, "GET "+at+"/events?after=999", "")
	})
}

func TestLIFE6AThreadOnASurfaceIsWatchOnlyAndTokensStayInTheirScopes(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{second: true, top: "users: {ana: {role: owner}, ben: {role: viewer}}"})
	root := r.ask("{{say Hello.}}")
	r.settled(root)
	at, plain := "/v1/conversations/"+r.newest(), r.caller()
	r.wantText(plain.call(409, "POST "+at+"/messages", `{"text":"hi"}`).Get("detail").Str, "reply in its thread",
		"/archives/"+root.Channel+"/p"+strings.Replace(root.TS, ".", "", 1))

	// Every route in the description is tried with each token that lacks its scope.
	holders := map[string]caller{"": {r, "parley_unknown"}}
	for _, scope := range []string{"read", "write", "operate", "admin"} {
		holders[scope] = r.caller("--scope", scope)
	}
	elsewhere := r.caller("--scope", "read,write,operate", "--agent", "scout")
	bodies := map[string]string{"start": `{"agent":"echo","text":"x"}`, "send": `{"text":"x"}`, "budget": `{"cap":1}`,
		"decide": `{"action":"deny"}`, "login": `{"code":"x","verifier":"x"}`, "add-note": `{"text":"x"}`,
		"change-note": `{"text":"x"}`}
	holders[""].call(200, "GET /openapi.json", "").Get("paths").ForEach(func(path, methods gjson.Result) bool {
		for method, op := range methods.Map() {
			route := strings.ToUpper(method) + " " +
				strings.NewReplacer("/v1/conversations/{id}", at, "{", "", "}", "").Replace(path.Str) + "?message=x"
			body, needs := cmp.Or(bodies[op.Get("operationId").Str], "{}"), op.Get("security.0.token.0").Str
			for scope, c := range holders {
				if scope == "" {
					c.call(401, route, body)
				} else if needs != "" && scope != needs {
					c.call(403, route, body)
				}
			}
			if strings.Contains(route, at) {
				elsewhere.call(404, route, body)
			}
		}
		return true
	})
	if elsewhere.call(200, "GET /v1/conversations", "").Get("threads.#").Int() != 0 ||
		plain.call(200, "GET /v1/usage", "").Get("cost").Float() != 0 {
		t.Error("a token sees another agent's threads, or another person's spend")
	}
	holders["admin"].call(403, "POST /v1/tokens", "{}")
	holders["admin"].call(403, "POST /v1/users/ben", `{"role":"owner"}`)
	holders["admin"].call(403, "POST /v1/users/ana/invite", "")
	r.wantText(r.parley("token", "create", "--user", "ben"), "the scope write needs the role member")

	remote := func(token string, args ...string) string {
		cmd := r.server.Command(args...)
		cmd.Env = []string{"PARLEY_URL=" + r.server.URL + "/", "PARLEY_TOKEN=" + token}
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	r.wantText(remote(r.caller("--user", "ana").token, "run", "echo", "!budget 99"), "Only an operator")
	r.wantText(remote(r.caller("--user", "ana", "--scope", "read,write,operate").token, "run", "echo", "!budget 99"),
		"$99.00")

	stream := plain.open("GET "+at+"/events", "")
	defer stream.Body.Close()
	r.parley("token", "revoke", gjson.Get(r.parley("token", "list", "--json"), "tokens.0.id").Str)
	r.followUp(root, "{{say After the revocation.}}")
	if got, _ := io.ReadAll(stream.Body); bytes.Contains(got, []byte("After")) {
		t.Error("a revoked token's stream went on")
	}
	r.wantText(remote(plain.token, "threads"), "revoked or expired")
	r.wantText(r.parley("__complete", "stop", ""), r.newest()+"\techo")
	r.wantText(r.parley("__complete", "run", "s"), "scout\tclaude\n:")
}
