package scenario

import (
	"fmt"
	"html"
	"io"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/domain/route"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/internal/runtime"
	"parley/test/connectortest"
	"parley/test/slacktest"
)

// titles lists a week's conversations for a visitor.
func (v visitor) titles(f resource.Filter) string {
	v.w.Helper()
	listing := ops.Listing{Filter: f, Limit: 9, Since: time.Now().AddDate(0, 0, -7)}
	page, err := v.w.node.Ops.Threads(v.w.Context(), v.by, listing)
	v.w.must(err)
	var titles []string
	for _, t := range page.Threads {
		titles = append(titles, t.Title)
	}
	return strings.Join(titles, " | ")
}

// streamed is what a page's stream sends, with what is done just after the browser has connected.
func (v visitor) streamed(page string, meanwhile func()) string {
	v.w.Helper()
	live := html.UnescapeString(regexp.MustCompile(`data-live="([^"]+)"`).FindStringSubmatch(v.get(page))[1])
	time.AfterFunc(100*time.Millisecond, meanwhile)
	return v.get(live)
}

func TestPAGE1ATitleIsMaskedAndComesFromNoPrivateTurn(t *testing.T) {
	scenario(t, func(w *world) {
		vic := w.visitor("vic", account.Viewer)
		w.ask("Mend the **login** with " + apiKey + "\nand more")
		w.same(vic.titles(resource.Filter{}), "Mend the login with [secret]")

		w.connectBank(ana, "ana")
		root := w.ask("my money {wait 30s} {use bank_balance}")
		w.pass(time.Minute)
		w.same(vic.titles(resource.Filter{Surface: "slack"}), " | Mend the login with [secret]")
		w.same(vic.titles(resource.Filter{Query: "money"}), "")
		w.reply(ana, root, "Something else")
		w.pass(time.Minute)
		w.same(vic.titles(resource.Filter{Query: "else"}), "Something else")

		// That is how the migration leaves the conversations of an earlier release.
		w.execute("UPDATE conversations SET title = '', title_terms = '', titled_at = 0")
		w.same(vic.titles(resource.Filter{}), "Something else | Mend the login with [secret]")
		w.pass(time.Minute)
		w.same(vic.titles(resource.Filter{Query: "LOG mend"}), "Mend the login with [secret]")
	}, withBank(new(connectortest.Bank), connector.ByToken))
}

func TestPAGE1PAGE4AHeldTurnGivesNoTitleAndKeepsWhatItAsked(t *testing.T) {
	scenario(t, func(w *world) {
		mia, vic := w.visitor("mia", account.Operator), w.visitor("vic", account.Viewer)
		w.onWord("plan", func(s *fakeSession) {
			s.running.Go(func() {
				asked := []event.CallArgument{{Name: "question", Value: "hush-question"}}
				s.events <- runtime.ToolStarted{ID: "early", Name: "ask", Arguments: asked}
				s.use(s.ctx, "ask question=hush-question")
				s.events <- runtime.Done{}
			})
		})
		page := mia.do("/threads", "agent", "echo", "text", "the plan")
		w.same(vic.titles(resource.Filter{})+vic.titles(resource.Filter{View: resource.AskingView}), "")
		w.wantText(mia.get(page), "hush-question")
		mia.do(page, "text", "hush-answer")
		w.pass(time.Minute)
		w.same(vic.titles(resource.Filter{}), "the plan")
		w.wantAbsent(vic.get(page)+vic.get(page+"/steps?turn=1&before=99")+vic.get(page+"/live"), "hush-")
	}, func(w *world) { w.settings.HoldAlways = true })
}

func TestPAGE2TheListGoesByActivityAndIsFilteredAndPaged(t *testing.T) {
	scenario(t, func(w *world) {
		vic := w.visitor("vic", account.Viewer)
		old := w.ask("Old one")
		w.stop()
		w.pass(9 * 24 * time.Hour)
		w.start()
		w.same(vic.titles(resource.Filter{}), "")
		w.say(ben, slacktest.Help, w.scout.Mention()+" Broken {fail}")
		w.ask("Slow {wait 1h}")
		w.reply(ana, old, "again")
		w.pass(3 * time.Second)
		first, err := w.node.Ops.Threads(w.Context(), vic.by, ops.Listing{Limit: 1})
		w.must(err)
		w.same(first.Threads[0].Title, "Old one")
		w.pass(20 * time.Second)
		for want, filter := range map[string]resource.Filter{
			"Broken {fail}":  {Agent: "scout", View: resource.FailedView, Query: "#help"},
			"Slow {wait 1h}": {View: resource.RunningView},
			"Old one":        {Query: string(first.Threads[0].ID)}, "": {Query: "%"},
		} {
			w.same(vic.titles(filter), want)
		}
		w.same(vic.titles(resource.Filter{Surface: "api"})+vic.titles(resource.Filter{Repo: "acme/app"}), "")

		// The next page does not begin anew when the last conversation of this one moves up.
		first, err = w.node.Ops.Threads(w.Context(), vic.by, ops.Listing{Limit: 2})
		w.must(err)
		w.execute("UPDATE conversations SET updated_at = updated_at + 3600000000 WHERE id = '" +
			string(first.Threads[1].ID) + "'")
		next := vic.get("/threads?after=" + first.Next)
		w.wantText(next, "Broken")
		w.wantAbsent(next, "Old one", "Slow")
		_, err = vic.Get("/threads?view=all")
		w.wantText(fmt.Sprint(err), "none of")
	})
}

func TestPAGE2TheListHasTheRepositoryAndThePullRequest(t *testing.T) {
	scenario(t, func(w *world) {
		vic := w.visitor("vic", account.Viewer)
		w.openPull().wantStatus("Open")
		thread := w.newest()
		pull := thread.Pulls[0]
		w.same(fmt.Sprint(thread.Repos), "["+pull.Repo+"]")
		w.wantText(vic.get("/threads"), "acme/app", fmt.Sprintf(`href="%s">#%d open`, pull.Link, pull.Number))
		w.wantText(pull.Link, fmt.Sprint("/pull/", pull.Number))
		w.same(vic.titles(resource.Filter{Repo: "ACME/app", Query: fmt.Sprint("#", pull.Number)}), thread.Title)
		w.same(vic.titles(resource.Filter{Repo: "acme/other"})+vic.titles(resource.Filter{Query: "#999"}), "")
	}, withPulls)
}

func TestPAGE3PAGE9WhatWaitsSaysForWhomAndShowsAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		mia, otto := w.visitor("mia", account.Member), w.visitor("otto", account.Operator)
		w.wantText(otto.get("/approvals"), "Nothing is waiting")
		news := otto.streamed("/approvals", func() { _, _ = mia.Post("/threads", "agent", "echo", "text", "Pay "+pay) })
		w.wantText(news, "Approval needed: bank.pay", "kim@example.com", "in mia’s turn", "needs you")
		w.wantText(mia.get("/approvals")+mia.get("/threads"), "for an operator", "waits for an operator")

		mia.say(mia.dm(), "Ask {use ask question=Why?}")
		needsMe := resource.Filter{View: resource.NeedsMeView}
		w.same(mia.titles(needsMe), "Ask {use ask question=Why?}")
		w.wantText(otto.titles(needsMe), "Pay")
		w.wantAbsent(otto.titles(needsMe)+otto.titles(resource.Filter{View: resource.AskingView}), "Why?")

		waiting, err := w.node.Ops.Approvals(w.Context(), otto.by)
		w.must(err)
		page := "/approvals/" + waiting.Approvals[0].ID
		w.wantText(mia.streamed(page, func() { _, _ = otto.Post(page, "action", "deny") }), "stale")
		w.say(ana, slacktest.Private, w.echo.Mention()+" "+pay)
		w.wantText(otto.get("/approvals"), "1 approval waits in private conversations")
		w.wantAbsent(otto.get("/approvals"), "Nothing is waiting", "bank.pay")
	}, withBank(new(connectortest.Bank), "", policy.Rule{Tool: "bank.pay", Action: policy.Ask}))
}

func TestPAGE4PAGE5ACallHasItsInputAndBothEndsMaskedAndBounded(t *testing.T) {
	scenario(t, func(w *world) {
		long := "FIRST " + apiKey + strings.Repeat("\nmiddle", 20_000) + "\n" + apiKey + " VERDICT"
		call := runtime.ToolStarted{ID: "a", Name: event.Edit}
		const input = `{"file_path":"a","old_string":"was <b>","new_string":%q,"note":%[1]q,"in":["\u%04x%s"]}`
		call.SetInput(fmt.Appendf(nil, input, long, apiKey[0], apiKey[1:]))
		events := []runtime.Event{call, runtime.ToolEnded{ID: "a", Output: long}}
		w.onWord("work", flood(2, func(i int) runtime.Event { return events[i] }))
		id := w.startOverAPI("work")
		tool := w.transcript(id, 0).Turns[0].Tools[0]
		for _, text := range []string{tool.Output, tool.Arguments[1].Value, tool.Edits[0].Diff} {
			w.wantText(text, "FIRST [secret]", "the middle is left out", "[secret] VERDICT")
		}
		if tool.Size() > 33<<10 {
			w.Errorf("the call has %d bytes", tool.Size())
		}
		page := w.visitor("vic", account.Viewer).get("/threads/" + string(id))
		w.wantText(page, `class="removed"`, "was &lt;b&gt;", "<dt>note</dt>", "VERDICT</pre>")
		w.wantAbsent(page+fmt.Sprint(tool), apiKey[1:])
	})
}

func TestPAGE6APageDrawsTheNewestStepsAndAnUpdateOnlyWhatIsNew(t *testing.T) {
	scenario(t, func(w *world) {
		vic := w.visitor("vic", account.Viewer)
		finish := make(chan struct{})
		w.onWord("work", func(s *fakeSession) {
			s.running.Go(func() {
				for i := range 300 {
					s.events <- runtime.ToolStarted{ID: fmt.Sprint(i), Name: event.Shell, Detail: fmt.Sprintf("step-%d.", i)}
					if i < 299 {
						s.events <- runtime.ToolEnded{ID: fmt.Sprint(i), Output: fmt.Sprintf("result-%d.", i)}
					}
				}
				<-finish
				s.events <- runtime.ToolEnded{ID: "299", Output: "result-299."}
				s.events <- runtime.Text{Text: "All done.", Opens: true}
				s.events <- runtime.Done{}
			})
		})
		at := "/threads/" + string(w.startOverAPI("work"))
		page := vic.get(at)
		w.wantText(page, "240 earlier steps", "step-240.", "result-298.", "unfinished")
		w.wantAbsent(page, "step-239.")
		news := vic.streamed(at, func() { close(finish) })
		w.wantText(news, "step-299.", "result-299.", "All done.")
		w.wantAbsent(news, "step-298.")

		button := regexp.MustCompile(`data-earlier="([^"]+)"`)
		page = vic.get(at)
		for more := page; button.MatchString(more); page += more {
			more = vic.get(html.UnescapeString(button.FindStringSubmatch(more)[1]))
		}
		for i := range 300 {
			if n := strings.Count(page, fmt.Sprintf("result-%d.", i)); n != 1 {
				w.Fatalf("call %d is drawn %d times", i, n)
			}
		}
	})
}

func TestPAGE7WaitingMessagesAndQuestionsShowInFull(t *testing.T) {
	scenario(t, func(w *world) {
		mia, vic := w.visitor("mia", account.Member), w.visitor("vic", account.Viewer)
		page := mia.do("/threads", "agent", "echo", "text", "{wait 1m}")
		news := vic.streamed(page, func() { _, _ = mia.Post(page, "text", "next {wonder}") })
		w.wantText(news, "next {wonder}", "waiting for echo")
		w.pass(2 * time.Minute)
		w.wantAbsent(vic.get(page), "waiting for echo", `name="action"`)
		w.wantText(vic.get(page)+mia.get(page), "Which?", "for mia", `name="stay"`)

		own := mia.do("/threads", "agent", "echo", "text", "{use ask question=Why+so?}")
		asks, err := w.node.Ops.ApprovalsIn(w.Context(), mia.by, chat.ConversationID(path.Base(own)))
		w.must(err)
		w.same(mia.do("/approvals/"+asks[0].ID, "action", "answer", "text", "Because.", "stay", "true"), "")
		w.wantText(vic.get(own), `<p class="plain">Why so?</p>`, "Answered by mia: Because.")
	}, onMessage(route.Queue))
}

func TestPAGE8APrivateResultIsItsSendersAlone(t *testing.T) {
	scenario(t, func(w *world) {
		mia, olga := w.visitor("mia", account.Member), w.visitor("olga", account.Owner)
		page := mia.do("/threads", "agent", "echo", "text", "!connections")
		mia.do(page, "text", "!connect")
		mia.do(page, "text", "{say Later.}")
		w.wantText(mia.get(page), "You have no logins", "only you can see this", `/logins">`)
		seen := olga.get(page) + olga.get(page+"/live")
		for e, err := range w.node.Store.Events(w.Context(), chat.ConversationID(path.Base(page)), 0) {
			w.must(err)
			seen += fmt.Sprint(e.Body)
		}
		w.wantText(seen, "<p>Later.</p>")
		w.wantAbsent(seen, "no logins", "!connect", "Connect your")
	})
}

func TestPAGE10OnlyPlainImagesShowInPlace(t *testing.T) {
	scenario(t, func(w *world) {
		mia := w.visitor("mia", account.Member)
		at := mia.channel("pictures")
		for _, c := range []struct{ name, content, served string }{
			{"a.PNG", "\x89PNG\r\n\x1a\n....", "image/png"},
			{"b.png", "<html><script>1</script>", "application/octet-stream"},
			{"c.svg", `<svg xmlns="http://www.w3.org/2000/svg"/>`, "application/octet-stream"},
		} {
			mia.upload(at, "look", c.name, c.content)
			post := mia.last(at)
			file := "/posts/" + string(post.ID) + "/files/" + post.Content.V.Files[0].Ref
			resp, err := mia.Client.Get(consoleURL + at + file)
			w.must(err)
			body, _ := io.ReadAll(resp.Body)
			resp.Body.Close()
			w.same(resp.Header.Get("Content-Type")+string(body), c.served+c.content)
		}
		w.wantText(mia.get(at), `alt="a.PNG"`)
		w.wantAbsent(mia.get(at), `alt="c.svg"`)
		page := mia.do("/threads", "agent", "echo", "text", "{write d.gif} {use attach path=d.gif}")
		w.wantText(mia.get(page), `alt="d.gif"`)
	})
}

// picture is the address of the image that a page shows under a name, or "".
func picture(page, name string) string {
	found := regexp.MustCompile(`<img src="([^"]+)" alt="` + regexp.QuoteMeta(name) + `"`).FindStringSubmatch(page)
	if found == nil {
		return ""
	}
	return html.UnescapeString(found[1])
}

func (v visitor) wantNoFile(address string) {
	v.w.Helper()
	resp, err := v.Client.Get(consoleURL + address)
	v.w.must(err)
	resp.Body.Close()
	v.w.same(fmt.Sprint(resp.StatusCode), "404")
}

const pngStart = "\x89PNG\r\n\x1a\n"

func TestPAGE10APersonsImageShowsWhileItsMessageAndItsCopyLast(t *testing.T) {
	scenario(t, func(w *world) {
		vic := w.visitor("vic", account.Viewer)
		root := w.ask("{say hi}")
		page := "/threads/" + string(w.newestID())
		post := func(name string) message {
			file := w.Upload(slacktest.File{Name: name, Content: []byte(pngStart + name)})
			return w.Post(message{
				User: ana, Channel: root.Channel, ThreadTS: root.TS, Subtype: "file_share",
				Files: []slacktest.File{file},
			})
		}
		news := vic.streamed(page, func() { post("kept.png") })
		kept := picture(strings.ReplaceAll(news, `\"`, `"`), "kept.png")
		w.same(vic.get(kept), pngStart+"kept.png")

		regretted := post("regretted.png")
		w.pass(5 * time.Second)
		address := picture(vic.get(page), "regretted.png")
		w.same(vic.get(address), pngStart+"regretted.png")
		w.remove(regretted)
		w.wantAbsent(vic.get(page), "regretted.png")
		vic.wantNoFile(address)

		edited := post("edited.png")
		w.pass(5 * time.Second)
		address = picture(vic.get(page), "edited.png")
		w.edit(edited, "The same picture")
		w.same(vic.get(address), pngStart+"edited.png")
		w.must(w.node.Ops.Inbox.Sink(w.apps["echo"]).Receive(w.Context(), chat.Inbound{
			Address: chat.Address{
				Thread: chat.Thread{Surface: "slack", Workspace: slacktest.Team, Channel: general, ID: root.TS},
			},
			Kind: chat.Edited, ID: "without", Of: chat.MessageID(edited.TS), Sender: chat.Person{ID: ana},
			SentAt: time.Now(), Text: "No picture",
		}))
		w.pass(5 * time.Second)
		vic.wantNoFile(address)

		w.ask("{say another thread}")
		vic.wantNoFile(strings.Replace(kept, path.Base(page), string(w.newestID()), 1))

		w.away(24 * time.Hour)
		w.wantAbsent(vic.get(page), "kept.png")
		vic.wantNoFile(kept)
	})
}

func TestPAGE10AnUploadShowsToItsSenderAlone(t *testing.T) {
	scenario(t, func(w *world) {
		mia, olga := w.visitor("mia", account.Member), w.visitor("olga", account.Owner)
		upload, err := w.node.Ops.Upload(w.Context(), mia.by, "own.png", strings.NewReader(pngStart))
		w.must(err)
		send := ops.Send{Agent: "echo", Text: "{say seen}", Uploads: []string{upload.ID}}
		receipt, err := w.node.Ops.Start(w.Context(), mia.by, send)
		w.must(err)
		w.pass(5 * time.Second)
		page := "/threads/" + string(receipt.ID)
		address := picture(mia.get(page), "own.png")
		w.same(mia.get(address), pngStart)
		w.wantAbsent(olga.get(page), "own.png")
		olga.wantNoFile(address)
	})
}

func TestPAGE1ADeletedPostGivesAForkNoTitle(t *testing.T) {
	scenario(t, func(w *world) {
		mia := w.visitor("mia", account.Member)
		at := mia.channel("work", "roster", "echo")
		mia.say(at, "Regretted")
		page, err := w.node.Ops.Rooms.ReadRoom(w.Context(), mia.by, path.Base(at), "", time.Time{})
		w.must(err)
		mia.say(at, "Kept")
		mia.do(at + "/posts/" + string(mia.last(at).ID) + "/fork")
		w.pass(time.Minute)
		w.same(mia.titles(resource.Filter{}), "Regretted | Regretted")

		w.must(w.node.Ops.Rooms.DeletePost(w.Context(), mia.by, path.Base(at), string(page.Posts[0].ID)))
		w.pass(time.Minute)
		w.same(mia.titles(resource.Filter{}), "Kept | Kept")
	})
}
