package scenario

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/people/account"
	"parley/internal/surface/room"
)

func postPath(at string, p ops.Post) string { return at + "/posts/" + string(p.ID) }

// dialog sends a form, and returns the dialog that it opens.
func (v visitor) dialog(path string, pairs ...string) string {
	v.w.Helper()
	outcome, err := v.Post(path, pairs...)
	v.w.must(err)
	return outcome.Get("dialog").Str
}

// mostAtOnce lets time pass, and returns the most answers that were being written at once in a room's main line.
func (v visitor) mostAtOnce(at string, during time.Duration) (most int) {
	for range during / (200 * time.Millisecond) {
		live := 0
		for _, p := range v.posts(at, room.MainLine) {
			if p.Content.V.View.Live {
				live++
			}
		}
		most = max(most, live)
		v.w.pass(200 * time.Millisecond)
	}
	return most
}

func TestPOST1AgentsKeepTheirOrderWhenASecondPostComesMidAnswer(t *testing.T) {
	scenario(t, func(w *world) {
		ana, ben := w.visitor("ana", account.Member), w.visitor("ben", account.Member)
		for i, second := range []visitor{ana, ben} {
			at := ana.channel(fmt.Sprint("all", i), roster("echo", "scout", "extra")...)
			ana.do(at, "text", "@channel {say one} {wait 4s}")
			_, err := second.Post(at, "text", "@channel {say two} {wait 4s}")
			w.must(err)
			w.pass(400 * time.Millisecond)
			w.same(fmt.Sprint(ana.mostAtOnce(at, 40*time.Second)), "1")
			got := ana.answers(at, room.MainLine)
			if !regexp.MustCompile(`(?s)echo: two.*scout: .*two.*extra: .*two`).MatchString(got) {
				w.Errorf("the answers are %q", got)
			}
		}

		// Posts that disagree about the order leave nobody waiting.
		at := ana.channel("round", roster("echo", "scout", "extra")...)
		for _, text := range []string{"@echo @scout", "@scout @extra", "@extra @echo", "@scout @echo @extra"} {
			_, err := ana.Post(at, "text", text+" {wait 1s} {say done}")
			w.must(err)
		}
		w.pass(time.Minute)
		w.wantText(ana.answers(at, room.MainLine), "echo: done", "scout: done", "extra: done")
	}, crowd("extra"))
}

func TestPOST3APostIsEditedByItsAuthorAndTheAgentFollows(t *testing.T) {
	scenario(t, func(w *world) {
		ana, olga := w.visitor("ana", account.Member), w.visitor("olga", account.Owner)
		at := ana.channel("work", "roster", "echo", "roster", "scout", "mode", "mention")
		ana.say(at, "tpyo {say hi}")
		post := postPath(at, ana.posts(at, room.MainLine)[0])
		w.wantText(ana.dialog(post+"/edit/form"), "tpyo {say hi}</textarea>")
		olga.refused("Only the person who wrote", post+"/edit", "text", "mine")
		ana.refused("is empty", post+"/edit", "text", " ")
		ana.refused("over 64 KiB", post+"/edit", "text", strings.Repeat("x", room.MaxText+1))
		ana.refused("holds a key", post+"/edit", "text", "!connect fake sk-ant-0123456789abcdefghij")

		ana.do(post+"/edit", "text", "@scout typo {say hi}")
		w.wantText(ana.answers(at, room.MainLine), "scout: hi")
		w.wantText(olga.get(at)+olga.get("/search?q=typo"), "<small>edited</small>", "<mark>typo")
		w.wantAbsent(olga.get(at)+olga.get("/search?q=tpyo"), "tpyo {", "<mark>")
		olga.refused("Only the person who wrote", postPath(at, olga.last(at))+"/edit", "text", "an agent's")

		// One that is waiting its turn is answered as it then reads.
		ana.say(at, "@echo @scout {wait 3s} {say old}")
		posts := ana.posts(at, room.MainLine)
		for i := len(posts) - 1; posts[i].Author.Bot; i-- {
			posts = posts[:i]
		}
		ana.do(postPath(at, posts[len(posts)-1])+"/edit", "text", "@echo @scout {say new}")
		w.pass(20 * time.Second)
		w.wantText(ana.answers(at, room.MainLine), "scout: new")

		olga.do("/people/remove", "name", "ana")
		next := w.visitor("ana", account.Member)
		next.refused("Only the person who wrote", post+"/edit", "text", "not mine")
		next.refused("by its author or an operator", post+"/delete")
	})
}

func TestPOST4ADeletedPostIsGoneFromPagesSearchForksAndPrompts(t *testing.T) {
	scenario(t, func(w *world) {
		ana, ben := w.visitor("ana", account.Member), w.visitor("ben", account.Member)
		otto := w.visitor("otto", account.Operator)
		at := ana.channel("work", "roster", "echo")
		ana.upload(at, "okapi {say one}", "gnu.txt", "content")
		first := ana.posts(at, room.MainLine)[0]
		ben.do(at, "thread", string(first.ID), "text", "@ana a reply")
		ana.say(at, "{say two}")
		kept := ana.last(at)
		ana.say(at, "{say three}")
		ana.say(at, "{say four}")
		fork := ana.do(postPath(at, kept)+"/fork", "bare", "true")
		second := ana.do(postPath(fork, ana.last(fork))+"/fork", "bare", "true")

		ben.refused("by its author or an operator", postPath(at, first)+"/delete")
		ana.do(postPath(at, first) + "/delete")
		for _, place := range []string{at, fork, second} {
			page := ben.get(place)
			w.wantText(page, "This post was deleted", "1 reply")
			w.wantAbsent(page, "okapi", "gnu.txt")
		}
		w.wantAbsent(ben.get("/search?q=okapi")+ben.get("/search?q=gnu"), "<mark>")
		if _, err := w.node.Store.GetFile(w.Context(), first.Content.V.Files[0].Ref); err == nil {
			w.Error("its file is kept")
		}
		// These agents have no memory of their own, and so are told the past.
		for _, place := range []string{fork, second, ana.do(postPath(at, kept)+"/fork", "bare", "true")} {
			ana.say(place, "{say hi}")
			w.wantPrompt("two", "!okapi")
		}
		ana.say(at, "@scout {say hi}")
		w.wantPrompt("three", "!okapi")

		// Deleting a question stops its answer, and takes that away.
		ana.say(at, "{say halfway} {wait 1h}")
		posts := ana.posts(at, room.MainLine)
		otto.do(postPath(at, posts[len(posts)-2]) + "/delete")
		w.pass(5 * time.Second)
		w.wantAbsent(ben.get(at), "halfway", "data-stop")
		w.wantText(w.visitor("ada", account.Admin).get("/audit"), "their post "+string(posts[len(posts)-2].ID))

		// A deleted reply is no longer counted, in a later fork either.
		ben.do(postPath(at, ben.posts(at, string(first.ID))[0]) + "/delete")
		w.wantAbsent(ben.get(at)+ben.get(ana.do(postPath(at, kept)+"/fork", "bare", "true")), "1 reply")
	})
}

func TestPOST11SearchForgetsAMessageThatIsDeletedElsewhere(t *testing.T) {
	scenario(t, func(w *world) {
		reader := w.visitor("mia", account.Member)
		asked := w.reply(ana, w.ask("{say one}"), "okapi {say ze}{say bra}")
		w.pass(time.Minute)
		w.wantText(reader.get("/search?q=okapi"), "<mark>okapi")
		w.remove(asked)
		w.pass(time.Minute)
		w.wantAbsent(reader.get("/search?q=okapi"), "<mark>")
		w.wantText(reader.get("/search?q=zebra"), "<mark>zebra")
	})
}

func TestPOST5NothingIsMarkedReadThatWasNotShown(t *testing.T) {
	scenario(t, func(w *world) {
		ana, ben := w.visitor("ana", account.Member), w.visitor("ben", account.Member)
		at := ana.channel("talk", "project", "Phone")
		ana.channel("web", "project", "Site")
		unread := func() string {
			rooms, err := w.node.Ops.Rooms.List(w.Context(), ben.by)
			w.must(err)
			return fmt.Sprint(rooms[0].Unread)
		}
		ana.say(at, "an old post")
		old := string(ana.last(at).ID)
		for i := range 60 {
			ana.do(at, "text", fmt.Sprintf("n%d.", i))
		}
		w.wantText(ben.get(at), `/posts/`+old+`">More is unread`)
		ana.do(at, "thread", old, "text", "a late reply")
		page := ben.get(at)
		w.wantText(page, `href="`+at+"/threads/"+old+`"`, "ana: an old post")
		w.wantAbsent(page, "More is unread")
		w.same(unread(), "1")

		// Posting is not reading.
		ana.say(at, "news")
		ben.do(at, "text", "from another device")
		w.same(unread(), "2")

		own, _ := url.Parse(consoleURL)
		ben.Client.Jar.SetCookies(own, []*http.Cookie{{Name: "parley_project", Value: "Site"}})
		w.wantText(ben.get("/agents"), "Unread in other projects", "<span>talk</span>")
		ben.get(at + "/threads/" + old)
		w.same(unread(), "1")
		ben.get(at)
		w.same(unread(), "0")
		w.wantAbsent(ben.get("/agents"), "<span>talk</span>")

		ana.do(at, "thread", old, "text", "one more")
		w.wantText(ben.get(at+"/live?since=1000"), "ana: an old post")
		ben.do(at + "/seen")
		w.same(unread(), "0")
	})
}

func TestPOST6SilenceComesWithAHint(t *testing.T) {
	scenario(t, func(w *world) {
		ana, ben := w.visitor("ana", account.Member), w.visitor("ben", account.Member)
		at := ana.channel("both", roster("echo", "scout")...)
		ana.say(at, "@echo @scout {say hi}", 5*time.Second)
		root := string(ana.posts(at, room.MainLine)[0].ID)
		ana.do(at, "thread", root, "text", "@ben for you")
		w.same(ana.answers(at, root), "")
		ana.do(at, "thread", root, "text", "and now?")
		got := ana.answers(at, root)
		w.wantText(got, "No agent answers here without a mention. To ask one, add @echo or @scout to your post.")
		w.wantAbsent(got, " | ")
		w.same(ben.answers(at, root), "")
		ana.do(at, "thread", root, "text", "people talk")
		w.same(ana.answers(at, root), "")

		// A reply that one agent takes needs no hint from the other.
		answer := string(ana.last(at).ID)
		ana.do(at, "thread", answer, "text", "{say mine}")
		w.same(ana.answers(at, answer), "scout: mine")

		for i, orders := range []string{"{{fail 500}}", "{{hang}}", "{{say nonsense}}"} {
			at := ben.channel(fmt.Sprint("quiet", i), roster("echo", "scout")...)
			got := ben.say(at, orders+" {say x}", 10*time.Second)
			w.wantText(got, "the model call that picks one failed", "@echo or @scout")
			w.wantAbsent(got, " | ")
			w.same(ana.answers(at, room.MainLine), "")
		}
		busy := ana.channel("busy", roster("echo", "scout")...)
		ana.say(busy, "{{say none}}")
		for range 15 {
			_, err := ana.Post(busy, "text", "chatter")
			w.must(err)
		}
		w.pass(2 * time.Second)
		w.same(fmt.Sprint(strings.Count(ana.get(busy), "too many posts")), "1")
	})
}

func TestPOST7AForksSubThreadHasItsAgentsReplies(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		at := ana.channel("proj", "roster", "echo")
		ana.say(at, "{say one}")
		ana.do(at, "thread", string(ana.last(at).ID), "text", "{say ok}{say api}")
		ana.say(at, "{say two}")
		fork := ana.do(postPath(at, ana.last(at)) + "/fork")
		thread := string(ana.posts(fork, room.MainLine)[1].ID)
		ana.do(fork, "thread", thread, "text", "{say ze}{say bra}")
		w.wantPrompt("okapi")
		ana.do(fork, "thread", thread, "text", "{say more}")
		w.wantPrompt("!okapi", "!zebra")
	})
}

func TestPOST7AForkWarnsOfMissingFilesAndHasAPlainName(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		at := ana.channel("proj", "roster", "echo")
		for _, name := range []string{"one", "two", "three"} {
			ana.say(at, "{write "+name+"}")
		}
		old, newest := postPath(at, ana.posts(at, room.MainLine)[1]), postPath(at, ana.last(at))
		ana.refused("have none of the files", old+"/fork")
		w.wantText(ana.dialog(old+"/fork/form"), "echo will remember", "none of the files", `name="bare"`)
		w.wantAbsent(ana.dialog(newest+"/fork/form"), "none of the files", `name="bare"`)

		fork := ana.do(newest + "/fork")
		again := ana.do(postPath(fork, ana.last(fork)) + "/fork")
		w.wantText(ana.get(fork), "<title>proj fork 1 ·")
		w.wantText(ana.get(again), "<title>proj fork 2 ·")
		w.wantText(ana.get(ana.do(again+"/huddle")), "<title>proj huddle 1 ·")
		w.wantText(ana.get(ana.do(newest+"/fork", "name", " #with  redis")), "<title>with redis ·")
		ana.refused("named #PROJ already", newest+"/fork", "name", "PROJ")
		ana.refused("1 to 60 characters", newest+"/fork", "name", strings.Repeat("é", 61))
	})
}

func TestPOST8AHuddleAndItsChannelHearOfEachOther(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.visitor("ana", account.Member)
		at := ana.channel("work", "roster", "echo")
		ana.say(at, "the plan {say ok}{say api}")
		huddle := ana.do(at + "/huddle")
		ana.say(huddle, "an aside {say ze}{say bra}")
		w.wantPrompt(`of="the channel work`, "the plan", "okapi")
		ana.say(huddle, "{say more}")
		w.wantPrompt("!the plan")

		ana.say(at, "{say hi}")
		w.wantPrompt("which is going on", "an aside", "zebra")
		ana.say(at, "{say hi}")
		w.wantPrompt("!an aside")
		ana.say(huddle, "we agree {say fine}")
		ana.do(huddle+"/archive", "on", "true")
		ana.say(at, "{say hi}")
		w.wantPrompt("which has ended", "we agree")
		ana.say(at, "{say hi}")
		w.wantPrompt("!we agree")
		ana.say(at, "!new")
		ana.say(at, "{say hi}")
		w.wantPrompt("!we agree")

		// A double click begins one huddle.
		w.same(ana.do(at+"/huddle"), ana.do(at+"/huddle"))
	})
}

func TestPOST10OnlyACreatorOrAnOperatorArchivesAndStopStays(t *testing.T) {
	scenario(t, func(w *world) {
		ana, ben := w.visitor("ana", account.Member), w.visitor("ben", account.Member)
		at := ana.channel("work", "roster", "echo")
		ben.refused("creator or an operator", at+"/archive", "on", "true")
		w.wantAbsent(ben.get(at), ">Archive<")
		ben.say(at, "{say go} {wait 1h}")
		ana.do(at+"/archive", "on", "true")
		w.wantText(ben.get(at), "data-stop")
		w.visitor("vic", account.Viewer).refused("A viewer can read", postPath(at, ben.last(at))+"/stop")
		ben.do(postPath(at, ben.last(at)) + "/stop")
		w.same(ben.answers(at, room.MainLine), "echo: go\nStopped.")
		ben.refused("creator or an operator", at+"/archive", "on", "false")
		w.visitor("otto", account.Operator).do(at+"/archive", "on", "false")
		w.same(ben.say(at, "{say back}"), "echo: back")
	})
}

func TestPOST10TheLastReaderIsWarned(t *testing.T) {
	scenario(t, func(w *world) {
		ana, ben := w.visitor("ana", account.Member), w.visitor("ben", account.Member)
		at := ana.channel("closed", "private", "true", "reader", "ben")
		w.same(ben.dialog("/access/revoke", "place", path.Base(at), "name", "ben"), "")
		leave := []string{"place", path.Base(at), "name", "ana"}
		w.wantText(ana.dialog("/access/revoke", leave...), "ana is the last reader", `name="last"`)
		w.wantText(ana.get(at), "Only ana.")
		ana.do("/access/revoke", append(leave, "last", "true")...)
		ana.refused("no such room", at, "text", "hello")
	})
}

func TestPOST11SearchPagesFiltersAndFindsFileNames(t *testing.T) {
	scenario(t, func(w *world) {
		ana, ben := w.visitor("ana", account.Member), w.visitor("ben", account.Member)
		talk, work := ana.channel("talk"), ana.channel("work", "roster", "echo")
		ben.say(talk, "okapi n0.")
		oldest := postPath(talk, ben.last(talk))
		w.stop()
		w.pass(48 * time.Hour)
		w.start()
		for i := range 40 {
			ana.do(talk, "text", fmt.Sprintf("okapi n%d.", i+1))
		}
		ben.do(oldest+"/edit", "text", "okapi n0. again")
		hits := func(query string) string {
			return fmt.Sprint(strings.Count(ana.get("/search?q="+query), `class="panel hit"`))
		}
		page := ana.get("/search?q=okapi")
		w.wantText(page, "n40.", "n11.", "<b>ana</b> · talk")
		w.wantAbsent(page, "n10.", "n0.")
		next := ana.get(html.UnescapeString(regexp.MustCompile(`href="([^"]+)">Older`).FindStringSubmatch(page)[1]))
		w.wantText(next, "n10.", "n0.", "<b>ben</b>")
		w.wantAbsent(next, "n11.", ">Older")

		ana.upload(work, "{write giraffe.txt} {use attach path=giraffe.txt}", "Q3-okapi-report.pdf", "content")
		w.ask("{say Okapi} {write gnu.txt} {use attach path=gnu.txt}")
		w.pass(time.Minute)
		for query, want := range map[string]string{
			"okapi&from=BEN": "1", "okapi&from=ben&days=1": "0", "okapi&from=%25": "0", "okapi&in=%00&from=%00": "0",
			"report.pdf": "1", "okapi&in=" + path.Base(work): "1", "giraffe.txt&from=@echo": "1",
			"okapi&in=elsewhere": "1", "okapi&in=elsewhere&from=echo": "1", "okapi&in=elsewhere&from=ana": "1",
			"okapi&in=elsewhere&from=ben": "0",
		} {
			w.same(query+" "+hits(query), query+" "+want)
		}
	})
}
