package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/cmdline"
	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/internal/pipeline/ask"
	"parley/test/connectortest"
	dt "parley/test/discordtest"
	gh "parley/test/githubtest"
	lt "parley/test/lineartest"
	tt "parley/test/teamstest"
)

const allowButton = "Allow for this thread"

var shellAsks = policy.Rule{Tool: "shell", Action: policy.Ask}

func forCommand(action policy.Action, beginning string) policy.Rule {
	return policy.Rule{Tool: "shell", Action: action, Commands: []cmdline.Beginning{strings.Fields(beginning)}}
}

// withRules gives echo a policy, and makes Ben and Cy operators.
func withRules(rules ...policy.Rule) func(*world) {
	return withBank(new(connectortest.Bank), "", rules...)
}

// allow begins a thread with a call, which Ben allows for the thread. It returns the approval's id too.
func (w *world) allow(orders string) (root message, id string) {
	w.Helper()
	root = w.ask(orders)
	id = w.waiting().ID
	w.click(ben, w.card(root), allowButton)
	return root, id
}

// asksAbout sends orders, and returns the approval that they lead to, which it denies.
func (w *world) asksAbout(root message, orders string) resource.Approval {
	w.Helper()
	w.reply(ana, root, orders)
	a := w.waiting()
	w.reply(ben, root, "!deny "+a.ID)
	w.pass(3 * time.Second)
	return a
}

func (w *world) wantUnasked(root message, orders string) {
	w.Helper()
	before := strings.Count(w.said(root), "Refusal: <nil>")
	w.reply(ana, root, orders)
	if got := strings.Count(w.said(root), "Refusal: <nil>") - before; got != strings.Count(orders, "{run") {
		w.Fatalf("%d commands of %s ran, and the thread shows %q", got, orders, screen(w.echo, root))
	}
}

func (w *world) wantNoOffer(a resource.Approval) {
	w.Helper()
	if a.Cover != nil {
		w.Errorf("%+v is offered for the thread", a)
	}
}

// auditOf lists the audit log's entries about something, oldest first.
func (w *world) auditOf(subject string) string {
	page, err := w.node.Ops.Audit(w.Context(), ops.Local, resource.AuditFilter{Text: subject}, "", 100)
	w.must(err)
	var all []string
	for _, e := range slices.Backward(page.Entries) {
		name, _, _ := strings.Cut(e.Actor, " ")
		all = append(all, e.Action+" by "+strings.ToLower(name))
	}
	return strings.Join(all, ", ")
}

func TestGRANT5GRANT9ABeginningIsShownAllowedUsedListedAndRevoked(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{run cd app && git status --short && pwd}")
		id := w.waiting().ID
		w.wantText(w.card(root).String(), "covers commands that begin with “cd” or “git status”.", "whoever or whatever")
		w.click(ana, w.card(root), allowButton)
		w.wantText(w.told(ana).Plain(), "Only an operator")
		w.click(ben, w.card(root), allowButton)
		w.wantText(w.card(root).String(), "Allowed for this thread by ben", "!revoke "+id)

		w.wantUnasked(root, "{run git status}{run /bin/bash -lc 'cd lib; git status | pwd'}")
		for _, command := range []string{"git status; curl x", "git push", "git status > f", "git status $X"} {
			w.asksAbout(root, "{run "+command+"}")
		}
		w.asksAbout(w.ask("{say another thread}"), "{run git status}")
		w.wantText(w.command(root, "!allowed"), id+": commands that begin with “cd” or “git status” · by ben · uses: 2")

		// The revocation reaches a turn that is running.
		w.reply(ana, root, "{run git status}{wait 10s}{run git status}")
		w.wantText(w.command(root, "!revoke `"+strings.ToUpper(id)+"`"), id+" is revoked")
		w.pass(10 * time.Second)
		w.waiting()
		w.wantText(w.command(root, "!revoke "+id), "Nothing with that id")
		w.wantText(w.command(root, "!allowed"), "Nothing is allowed")
		const used = "allow_used by ana, "
		w.same(w.auditOf(id), "decision by ben, allow by ben, "+used+used+used+"allow_revoked by ana")
		w.same(w.auditOf("git status"), "")
	}, withRules(forCommand(policy.Allow, "pwd")))
}

func TestGRANT5ACommandWithNoSafeBeginningIsAllowedExactly(t *testing.T) {
	scenario(t, func(w *world) {
		root, _ := w.allow("{run sudo make install}")
		w.wantText(w.card(root).String(), "exactly the command “sudo make install”")
		w.wantUnasked(root, "{run sudo make install}")
		w.asksAbout(root, "{run sudo make install x}")
		w.wantNoOffer(w.asksAbout(root, "{run ./x "+strings.Repeat("long ", 100)+"}"))
	}, withRules(shellAsks))
}

func TestGRANT7NothingRememberedOverridesThePolicy(t *testing.T) {
	scenario(t, func(w *world) {
		root, _ := w.allow("{run git push origin}")
		w.reply(ana, root, "{run git push origin -f}")
		w.wantText(w.said(root), "denies shell `git push -f`")
		unsure := w.asksAbout(root, "{run git push *}")
		w.wantText(unsure.Reason, "cannot tell whether this runs `git push -f`")
		w.wantNoOffer(unsure)
		w.same(w.asksAbout(root, "{run git push --tags}").Cover.What(), "exactly the command “git push --tags”")

		for _, tighter := range []policy.Rule{{Confirm: true}, {Once: true}} {
			tighter.Tool, tighter.Action = "shell", policy.Ask
			w.settings.Policy = policy.Rules{tighter}
			w.reload()
			w.reply(ana, root, "{run git push origin}")
			w.wantAbsent(w.card(root).String(), allowButton)
			w.reply(ben, root, "!allow "+w.waiting().ID)
			w.wantText(w.told(ben).Plain(), "cannot be allowed for the thread")
			w.reply(ana, root, "!stop")
		}
		w.settings.Policy = policy.Rules{{Tool: "shell", Action: policy.Deny, Reason: "no more"}}
		w.reload()
		w.reply(ana, root, "{run git push origin}")
		w.wantText(w.said(root), "denies shell: no more")
	}, withRules(forCommand(policy.Ask, "git push"), forCommand(policy.Ask, "git push --tags"),
		forCommand(policy.Deny, "git push -f")))
}

func TestGRANT7AToolIsAllowedOnlyWithTheSameMarkedArguments(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		root, _ := w.allow(pay)
		w.wantText(w.card(root).String(), `calls of bank.pay with amount = 20 and to = "kim@example.com"`)
		w.reply(ana, root, strings.Replace(pay, "rent", "more", 1))
		w.asksAbout(root, strings.Replace(pay, "kim", "eve", 1))
		w.asksAbout(root, strings.Replace(pay, "20", "21", 1))
		w.asksAbout(root, "{use send channel=#general text=hi}")
		marks := map[string]event.Mark{"memo": event.Path}
		w.settings.Policy = policy.Rules{{Tool: "bank.pay", Action: policy.Ask, Marks: marks}}
		w.reload()
		w.asksAbout(root, pay)
		w.wantPaid(&bank, paid, strings.Replace(paid, "rent", "more", 1))
	}, withBank(&bank, ""))
}

func TestGRANT8NothingRememberedHoldsInAHeldTurnOrForAPersonalConnection(t *testing.T) {
	const send = "{use send user=cy text=hi}"
	scenario(t, func(w *world) {
		root, _ := w.allow(send)
		w.connectBank(ben, "ben")
		w.reply(ben, root, "{use bank_balance}"+send)
		w.pass(3 * time.Second)
		asked := w.echo.DMs(ben)[len(w.echo.DMs(ben))-1].String()
		w.wantText(asked, "Approval needed: send")
		w.wantAbsent(asked, allowButton)
		w.same(fmt.Sprint(len(w.echo.DMs(cy))), "1")

		w.say(ben, w.echo.DM(ben), pay)
		asked = w.echo.DMs(ben)[len(w.echo.DMs(ben))-1].String()
		w.wantText(asked, "Approval needed: bank.pay")
		w.wantAbsent(asked, allowButton)
	}, withBank(new(connectortest.Bank), connector.ByToken))
}

func TestGRANT8ItLapsesWithItsApproversRole(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{run ls}")
		w.click(cy, w.card(root), allowButton)
		w.wantUnasked(root, "{run ls}")
		w.users = slices.Clone(w.users)
		w.users[1].Role = account.Member
		w.reload()
		w.asksAbout(root, "{run ls}")
		w.wantText(w.command(root, "!allowed"), "not in force, since cy is no longer an operator")

		// A later account of the same name inherits nothing.
		otto := w.visitor("otto", account.Operator)
		w.reply(ana, root, "{run pwd}")
		otto.do("/approvals/"+w.waiting().ID, "action", "allow")
		w.wantUnasked(root, "{run pwd}")
		_, err := w.node.Ops.People.RemoveUser(w.Context(), ops.Local, "otto")
		w.must(err)
		w.visitor("otto", account.Operator)
		w.asksAbout(root, "{run pwd}")
	}, withRules(shellAsks))
}

func TestGRANT8ItLapsesOnceOutsidersCanReadTheThread(t *testing.T) {
	scenario(t, func(w *world) {
		root, id := w.allow("{run git status}")
		w.Share(general)
		w.pass(6 * time.Minute)
		listed := w.command(root, "!allowed")
		w.wantText(listed, id, "not in force, since more people can read")
		w.wantAbsent(listed, "git status")

		w.reply(ana, root, "{run git status}")
		again := w.waiting()
		w.reply(ben, root, "!allow "+again.ID)
		w.wantText(w.told(ben).Plain(), "Allow it in the console")
		otto := w.visitor("otto", account.Operator)
		w.wantText(otto.get("/approvals/"+again.ID), "though people from outside can read and write here")
		otto.do("/approvals/"+again.ID, "action", "allow")
		w.pass(3 * time.Second)
		w.wantUnasked(root, "{run git status}")
	}, withRules(shellAsks))
}

func TestGRANT8AForksPullRequestRemembersNothing(t *testing.T) {
	scenario(t, func(w *world) {
		fork := w.github.Open(gh.Issue{By: gh.Eve, Branch: "patch", Fork: true})
		w.github.Say(gh.Ana, fork, "@echo {fetch pkg.example}{run ls}")
		w.wantText(w.inGitHub(fork), "!approve")
		w.github.Say(gh.Ana, fork, "@echo !approve")
		w.wantText(w.inGitHub(fork), "refused pkg.example")
		w.wantAbsent(w.inGitHub(fork), "!allow")
	}, withRules(shellAsks), onGitHub, operator("github:1"))
}

func TestGRANT10ItLastsThroughSleepAndACrashUntilNew(t *testing.T) {
	scenario(t, func(w *world) {
		root, id := w.allow("{run ls}")
		w.pass(time.Hour)
		w.wantUnasked(root, "{run ls}")
		w.crash()
		w.start()
		w.wantUnasked(root, "{run ls}")
		w.wantText(w.command(root, "!new"), "What was allowed for this thread is revoked")
		w.asksAbout(root, "{run ls}")
		w.wantText(w.auditOf(id), "allow_revoked by ana")
	}, withRules(shellAsks))
}

func TestGRANT6GRANT10InARoomTheConsoleAllowsListsAndRevokesAndAForkHasNone(t *testing.T) {
	var bank connectortest.Bank
	scenario(t, func(w *world) {
		mia, otto := w.visitor("mia", account.Member), w.visitor("otto", account.Operator)
		at := mia.channel("money", "roster", "echo")
		mia.say(at, pay)
		a := w.waiting()
		page, tab := "/approvals/"+a.ID, "/threads/"+string(a.Conversation)+"/allowed"
		w.wantText(otto.get(at), allowButton)
		w.wantText(otto.get(page), "Allow for this thread covers calls of bank.pay with amount = 20")
		form := []string{"action", "allow", "fields", "", "field", "amount", "f.amount"}
		otto.refused("An edited call cannot be allowed", page, append(form, "5")...)
		mia.refused("Only an operator", page, append(form, "20")...)
		otto.do(page, append(form, "20")...)
		mia.say(at, pay)
		w.wantPaid(&bank, paid, paid)
		w.wantText(mia.get(tab), "calls of bank.pay", "By otto", "1 use", "Revoke")

		fork := mia.do(at + "/posts/" + string(mia.last(at).ID) + "/fork")
		mia.say(fork, pay)
		w.waiting()

		w.visitor("vic", account.Viewer).refused("needs the role member", tab+"/revoke", "approval", a.ID)
		mia.do(tab+"/revoke", "approval", a.ID)
		w.wantText(mia.get(tab), "Nothing is allowed")
		mia.say(at, pay)
		w.wantPaid(&bank, paid, paid)
	}, withBank(&bank, ""))
}

func TestGRANT6GRANT9TheAPIAllowsListsAndRevokesUpToTheLimit(t *testing.T) {
	scenario(t, func(w *world) {
		w.visitor("otto", account.Operator)
		api := w.script(resource.Grant{
			Name: "ci", User: "otto", Scopes: []resource.Scope{resource.Read, resource.Write, resource.Operate},
		})
		var orders string
		for n := range ask.MaxRemembered + 1 {
			orders += fmt.Sprintf("{run ./step %d}", n)
		}
		receipt, err := w.node.Ops.Start(w.Context(), ops.Local, ops.Send{Agent: "echo", Text: orders})
		w.must(err)
		allow := func(status int) string {
			w.pass(time.Second)
			return api.call(status, "POST /v1/approvals/"+w.waiting().ID, `{"action":"allow"}`).Raw
		}
		for range ask.MaxRemembered {
			w.wantText(allow(200), `"allowed":{"tool":"shell","line":"./step`)
		}
		w.wantText(allow(403), "up to 50 approvals")

		list := "/v1/conversations/" + string(receipt.ID) + "/allowed"
		first := api.call(200, "GET "+list, "").Get("approvals.0")
		w.same(first.Get("what").Str, "exactly the command “./step 0”")
		other, err := w.node.Ops.Start(w.Context(), ops.Local, ops.Send{Agent: "echo", Text: "{say hi}"})
		w.must(err)
		api.call(404, "DELETE /v1/conversations/"+string(other.ID)+"/allowed/"+first.Get("id").Str, "")
		api.call(200, "DELETE "+list+"/"+first.Get("id").Str, "")
		allow(200)
	}, withRules(shellAsks))
}

func TestGRANT6EverySurfaceCanAllow(t *testing.T) {
	const twice, once = "{run ls}{run ls -l}{say done}", "Approval needed"
	wantBothRan := func(w *world, shown string) {
		w.Helper()
		if !strings.Contains(shown, "done") || strings.Contains(shown, "not made") {
			w.Errorf("the thread shows %q", shown)
		}
	}
	scenario(t, func(w *world) {
		thread := w.teams.Say(tt.Ana, tt.Channel, tt.Mention+" "+twice)
		w.wantText(w.inTeams(thread), once)
		posts := w.teams.In(thread)
		card := posts[slices.IndexFunc(posts, func(p tt.Post) bool { return p.Card.Get("actions").Exists() })]
		w.teams.Press(tt.Ben, card, allowButton)
		wantBothRan(w, w.inTeams(thread))

		root := w.discord.Say(dt.Ana, dt.Channel, dt.Mention+" "+twice)
		w.pass(4 * time.Second)
		messages := w.discord.In(root.ID)
		asked := slices.IndexFunc(messages, func(m dt.Message) bool { return len(m.Components) > 2 })
		w.discord.Press(dt.Ana, messages[asked], allowButton)
		wantBothRan(w, w.inDiscord(root.ID))

		issue := w.github.Open(gh.Issue{By: gh.Ana, Body: "@echo " + twice})
		w.wantText(w.inGitHub(issue), ", !allow ", "begin with “ls”")
		w.github.Say(gh.Ana, issue, "@echo !allow")
		wantBothRan(w, w.inGitHub(issue))

		session := w.linear.Begin(lt.Ana, "issue", twice)
		w.pass(4 * time.Second)
		written := w.linear.On("issue")
		options := written[slices.IndexFunc(written, func(a lt.Written) bool { return a.Type == "elicitation" })].Options
		w.linear.Prompt(lt.Ben, session, options[allowButton], "")
		wantBothRan(w, w.inLinear("issue"))
	}, withRules(shellAsks), onTeams, onDiscord, onGitHub, onLinear, func(w *world) {
		w.users[0].Identities = []chat.Identity{"teams:" + tt.Ben, "discord:" + dt.Ana, "github:1", "linear:" + lt.Ben}
	})
}
