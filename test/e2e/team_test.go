package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"parley/test/runtimetest"
	"parley/test/sandboxtest"
	"parley/test/scripted"
	"parley/test/slacktest"
)

func (r *rig) shows(app *slacktest.App, in message, text string) {
	r.Helper()
	r.until("the thread shows "+text, func() bool { return strings.Contains(fmt.Sprint(app.Posts(in)), text) })
}

func (r *rig) lastCall() scripted.Request {
	calls := r.model.Requests()
	return calls[len(calls)-1]
}

// answer is echo's newest message once m has had its outcome.
func (r *rig) answer(m message) message {
	r.settled(m)
	posts := r.app.Posts(m)
	return posts[len(posts)-1]
}

func TestTURN2TwoAgentsInOneThreadChangeNothingForEachOther(t *testing.T) {
	onBothRuntimes(t, setUp{second: true}, func(r *rig) {
		echo, scout := r.app.Mention(), r.scout.Mention()
		root := r.slack.Say(ana, slacktest.General, echo+scout+" {{run echo mari$((1+1))gold}}")
		r.want(root, "Output: mari2gold")
		r.shows(r.scout, root, "Output: mari2gold")
		usual := r.lastCall().Model

		running := r.slack.Reply(ana, root, scout+" {{run until [ -e go ]; do sleep 0.05; done; echo undisturbed}}")
		r.shows(r.scout, root, "Working")
		r.slack.Reply(ana, root, echo+" {{say Half}} {{hang}}")
		r.shows(r.app, root, "Half")
		r.settled(r.slack.Reply(ana, root, echo+" {{say Whole}}"))
		r.slack.Reply(ana, root, echo+" !model another-model")
		r.slack.Reply(ana, root, echo+" !new")
		got := r.answer(r.slack.Reply(ana, root, echo+" {{recall mari2gold}}"))
		if got.Body() != unknown || r.lastCall().Model != "another-model" {
			r.Errorf("echo says %q on %s", got, r.lastCall().Model)
		}

		trees, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/conversations/*/work"))
		for _, tree := range trees {
			r.must(os.WriteFile(filepath.Join(tree, "go"), nil, 0o644))
		}
		r.settled(running)
		r.settled(r.slack.Reply(ana, root, scout+" {{recall mari2gold}}"))
		posts := r.scout.Posts(root)
		if len(posts) != 3 || posts[1].Body() != "Output: undisturbed" || posts[2].Body() != remembered ||
			r.lastCall().Model != usual {
			r.Errorf("scout shows %q on %s", posts, r.lastCall().Model)
		}
	})
}

func (r *rig) connect(user string, in message) {
	r.Helper()
	r.slack.Reply(user, in, r.app.Mention()+" !connect")
	r.until("the offer comes", func() bool { return len(r.slack.PrivateNotices(user)) > 0 })
	r.app.Click(user, r.slack.PrivateNotices(user)[0], "Add an API key")
	r.until("the form opens", func() bool { return r.slack.Form(user) != "" })
	if got := r.app.Fill(user, r.slack.Form(user), scripted.Key+user); !strings.Contains(got, "is connected") {
		r.Fatalf("got %q", got)
	}
}

func TestAUTH1AUTH2AnaAndBenPayForTheirOwnTurns(t *testing.T) {
	onBothRuntimes(t, setUp{agent: "login: per_person"}, func(r *rig) {
		root := r.ask("!help")
		r.connect(ana, root)
		r.connect(ben, root)
		// What Ana leaves running could otherwise call the model during Ben's turn.
		sleep := sandboxtest.NewSleep()
		r.settled(r.reply(ana, root,
			fmt.Sprintf("marigold {{run setsid %s >/dev/null 2>&1 & sleep 0.3; echo started}}", sleep)))
		r.until("her process runs", sleep.Running)
		if got := r.answer(r.reply(ben, root, "{{recall marigold}}")); got.Body() != remembered || sleep.Running() {
			r.Errorf("got %q, and her process running is %v", got, sleep.Running())
		}
		r.reply(slacktest.Cy, root, "hello")
		r.until("Cy is asked to connect", func() bool { return len(r.slack.PrivateNotices(slacktest.Cy)) > 0 })
		r.settled(r.reply(ana, root, "hello"))

		// A refused key costs one call: the turn does not wait for the runtime's retries.
		r.model.Revoke(scripted.Key + ben)
		if got := r.answer(r.reply(ben, root, "hello")).Plain(); !strings.Contains(got, "login was refused; send !connect") {
			r.Errorf("got %q", got)
		}
		var payers []string
		for _, call := range r.model.Requests() {
			payers = append(payers, strings.TrimPrefix(call.Key, scripted.Key))
		}
		// The first two calls check the keys as they are connected.
		if !slices.Equal(payers, []string{ana, ben, ana, ana, ben, ana, ben}) {
			r.Errorf("the calls were paid by %q", payers)
		}
	})
}

func TestSHOW8SHOW9TheThirtiethFooterIsThatTurnsAlone(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		r.slack.Unlimited()
		root := r.ask("hello")
		r.settled(root)
		for turn := 2; turn <= 30; turn++ {
			switch turn {
			case 10:
				r.must(r.server.Stop())
				r.start()
			case 20, 29:
				r.reply(ana, root, fmt.Sprintf("{{say Cut %d}} {{hang}}", turn))
				r.shows(r.app, root, fmt.Sprint("Cut ", turn))
				continue
			}
			text, want := "{{say hi}}", `^[\w.-]+ · 160 tok · ctx 0% · ⟳ 1 · <\$0.01$`
			if turn%10 == 0 {
				text, want = "{{run true}}", `^[\w.-]+ · 320 tok · ctx 0% · ⟳ 2 · <\$0.01$`
			}
			if got := r.answer(r.reply(ana, root, text)).Footer(); !regexp.MustCompile(want).MatchString(got) {
				r.Fatalf("turn %d: got %q", turn, got)
			}
		}
	})
}

func TestTURN11ThreeStepsAreThreeCallsAndContinueCarriesOn(t *testing.T) {
	script := func(c *scripted.Call) {
		if strings.Contains(c.New(scripted.User), "\ncontinue\n") {
			c.Say(fmt.Sprint("Steps so far: ", strings.Count(c.From(scripted.Tool), "stepped")))
		} else {
			c.Shell("echo step''ped")
		}
	}
	onBothRuntimes(t, setUp{agent: "max_steps: 3", script: script}, func(r *rig) {
		const limit = `This turn reached its limit of 3 model calls. Reply "continue" to keep it going.`
		root := r.ask("loop")
		r.want(root, limit)
		if len(r.model.Requests()) != 3 || !strings.Contains(r.answer(root).Footer(), "⟳ 3") {
			r.Errorf("%d calls, and the footer %q", len(r.model.Requests()), r.answer(root).Footer())
		}
		r.want(r.reply(ana, root, "continue"), limit, "Steps so far: 3")
	})
}

func TestFILE1FILE3APhotoStaysForItsSender(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		photo := r.slack.Upload(slacktest.File{Name: "my photo.png", Type: "image/png", Content: runtimetest.Picture()})
		root := r.slack.Post(message{User: ana, Channel: slacktest.General, Text: r.app.Mention() + " {{say Nice.}}",
			Files: []slacktest.File{photo}})
		r.want(root, "Nice.")
		if r.lastCall().Images != 1 {
			r.Errorf("the model had %d images", r.lastCall().Images)
		}
		r.settled(r.reply(ana, root, "{{say Yes.}}"))
		const read = "{{run cat /agent/turn/*/* 2>/dev/null | wc -c}}"
		got := r.answer(r.reply(ana, root, read)).Body()
		if got != fmt.Sprint("Output: ", len(photo.Content)) ||
			!strings.Contains(r.lastCall().From(scripted.User), "sent earlier: /agent/turn/") {
			r.Errorf("her third turn: %q", got)
		}
		if got := r.answer(r.reply(ben, root, read)).Body(); got != "Output: 0" {
			r.Errorf("Ben's turn: %q", got)
		}
	})
}

func TestFILE4OnlyTheWorkingTreeCanBeAttached(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		r.slack.Unlimited()
		root := r.ask(fmt.Sprintf(
			"{{run echo figures > 'the report.txt'; ln -s %s host; ln -s ../home/.codex up; mkfifo pipe; truncate -s 26M big}}",
			r.server.Config()))
		r.settled(root)
		for _, path := range []string{"host", "up/config.toml", "../../../parley.db", r.server.Config(), "/etc/passwd",
			"pipe", "big", "."} {
			got := r.answer(r.reply(ana, root, "{{attach "+path+"}}")).Body()
			if strings.Contains(got, "Attached") || strings.Contains(got, r.server.Dir) {
				r.Errorf("%s: %s", path, got)
			}
		}
		r.slack.FailOnce("files.completeUploadExternal", slacktest.Fault{Lost: true})
		r.reply(ana, root, "{{attach /agent/work/the report.txt}}")
		r.settled(r.reply(ben, root, "{{say Next.}}"))
		shared := slices.DeleteFunc(r.app.Posts(root), func(m message) bool { return len(m.Files) == 0 })
		if len(shared) != 1 || shared[0].Files[0].Name != "the report.txt" ||
			string(shared[0].Files[0].Content) != "figures\n" {
			r.Errorf("got %+v", shared)
		}
	})
}

func TestCMD8ASkillsTextAndFilesReachTheAgent(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "greet")
	if err := os.CopyFS(dir, os.DirFS("testdata/greet")); err != nil {
		t.Fatal(err)
	}
	onBothRuntimes(t, setUp{agent: fmt.Sprintf("skills: [%q]", dir)}, func(r *rig) {
		r.want(r.ask("!skill greet everyone"), "Output: hello from the skill")
		if !strings.Contains(r.lastCall().From(scripted.System), "/agent/skills/greet/SKILL.md: Greets people.") {
			r.Error("the skill is not listed")
		}
	})
}

func TestTURN15WakeHasItsOwnListenerAndToken(t *testing.T) {
	onBothRuntimes(t, setUp{top: "wake: {listen: '127.0.0.1:0', token: dummy-wake-token}"}, func(r *rig) {
		listener := "http://" + regexp.MustCompile(`"taking wakes" listen=(\S+)`).FindStringSubmatch(r.server.Log())[1]
		post := func(url, token string) int {
			req, _ := http.NewRequest(http.MethodPost, url,
				strings.NewReader(`{"agent":"echo","channel":"help","text":"{{run echo mari$((1+1))gold}}"}`))
			req.Header.Set("Authorization", "Bearer "+token)
			resp, err := http.DefaultClient.Do(req)
			r.must(err)
			defer resp.Body.Close()
			return resp.StatusCode
		}
		const token = "dummy-wake-token"
		got := fmt.Sprint(post(listener+"/v1/wake", "wrong"), post(r.server.URL+"/v1/wake", token),
			post(listener+"/v1/conversations", token), post(listener+"/v1/wake", token))
		if got != "401 401 404 202" {
			r.Fatalf("got %s", got)
		}
		r.until("it is answered", func() bool { return len(r.slack.Calls("chat.postMessage")) > 1 })
		root := message{Channel: slacktest.Help, TS: r.slack.Calls("chat.postMessage")[1].Args.Get("thread_ts")}
		r.shows(r.app, root, "Output: mari2gold")
		if got := r.answer(r.reply(ben, root, "{{recall mari2gold}}")).Body(); got != remembered {
			r.Errorf("got %q", got)
		}
	})
}
