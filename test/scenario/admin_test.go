package scenario

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/model"
	"parley/internal/people/account"
	"parley/internal/people/login"
	"parley/internal/people/usage"
	"parley/internal/store"
	"parley/internal/surface/room"
	"parley/test/connectortest"
	"parley/test/scripted"
	"parley/test/slacktest"
)

var markup = regexp.MustCompile(`(?s)<title>.*?</title>|<[^>]*>`)

// reads gives the words that a page shows beside the sidebar. A tooltip is not among them.
func (v visitor) reads(path string) string {
	v.w.Helper()
	_, main, _ := strings.Cut(v.get(path), "<main")
	return strings.Join(strings.Fields(markup.ReplaceAllString(main, " ")), " ")
}

func (v visitor) why(message string) string {
	return v.reads("/why?message=" + url.QueryEscape(message))
}

func (w *world) linkIdentity(name string, id chat.Identity) {
	w.Helper()
	_, err := w.node.Ops.People.SetUser(w.Context(), ops.Local, account.Account{
		Name: name, Identities: []chat.Identity{id},
	})
	w.must(err)
}

// whyAsSender asks about a message that may be private. A sender who has no account has one for that moment.
func (w *world) whyAsSender(m message) ([]resource.Explanation, error) {
	id := chat.Identity("slack:" + m.User)
	a, err := w.node.Accounts.Of(w.Context(), w.node.Store.Queries, id)
	w.must(err)
	if a.Name == "" {
		a = account.Account{Name: "sender", Role: account.Member}
		w.linkIdentity(a.Name, id)
		defer func() {
			_, err := w.node.Ops.People.RemoveUser(w.Context(), ops.Local, a.Name)
			w.must(err)
		}()
	}
	return w.node.Ops.Explainer.Why(w.Context(), ops.SignedIn(a), m.Link())
}

func TestADMIN1AnOperatorRaisesADMsBudgetWithoutReadingIt(t *testing.T) {
	scenario(t, func(w *world) {
		mia, otto := w.visitor("mia", account.Member), w.visitor("otto", account.Operator)
		dm := mia.dm()
		w.wantText(mia.say(dm, "hush-text {call}{call}{call}{say hush-answer}"), "under Budgets in the console")
		w.say(ana, slacktest.Private, w.echo.Mention()+" hush-text {call}{call}{say hush-answer}")
		w.ask("{call}{say cheap}")

		page := otto.get("/budgets")
		w.wantText(otto.reads("/budgets"), "A private conversation with echo", "room · mia", "spent $0.20 of $0.20",
			"slack · ", "Agents today echo $0.50")
		w.wantAbsent(page, "hush", dm, slacktest.Private, `href="/threads/`, "$0.10 of")
		id := regexp.MustCompile(`class="id">(\w+)</span> · room`).FindStringSubmatch(page)[1]

		if _, err := mia.Get("/budgets"); err == nil {
			w.Error("a member has the page")
		}
		mia.refused("needs the role operator", "/budgets", "id", id, "cap", "5")
		otto.refused("Give an amount", "/budgets", "id", id, "cap", "lots")
		otto.refused("No conversation has the id", "/budgets", "id", "nothing", "cap", "5")
		w.same(otto.do("/budgets", "id", id, "cap", "5"), "/budgets")
		w.wantText(mia.say(dm, "{call}{say carried on}"), "carried on")
		w.wantText(otto.reads("/budgets"), "has room $0.30 of $5.00")
		if _, err := otto.Get("/threads/" + id); err == nil {
			w.Error("the operator can read it")
		}
		otto.do("/budgets", "id", id)
		w.wantText(otto.reads("/budgets"), "spent $0.30 of $0.20")
	}, priced, func(w *world) { w.settings.Budget = usage.Caps{Session: 200_000} })
}

func TestADMIN6WhyIsTrueAndSilentAboutAPrivateMessage(t *testing.T) {
	scenario(t, func(w *world) {
		mia, owner := w.visitor("mia", account.Member), w.visitor("olga", account.Owner)
		w.linkIdentity("mia", "slack:"+ana)
		dm := mia.dm()
		mia.say(dm, "{say hello}")
		unknown := owner.why("1.2")
		w.wantText(unknown, "Either it is in a place that counts as private", "or Parley has not received")
		for message, reason := range map[string]string{
			string(mia.posts(dm, room.MainLine)[0].ID):                       "It was answered",
			w.say(ana, w.echo.DM(ana), "{say hello}").Link():                 "It is a direct message to echo",
			w.say(ana, slacktest.Private, w.echo.Mention()+" {fail}").Link(): "It ended with",
			w.say(ana, slacktest.Private, "no mention").Link():               "it has no mention of echo",
		} {
			w.same(owner.why(message), unknown)
			w.wantText(mia.why(message), reason)
		}
		// Someone who writes in its thread can read it.
		others := w.say(ben, slacktest.Private, "no mention")
		w.same(mia.why(others.Link()), unknown)
		w.reply(ana, others, "nor here")
		w.wantText(mia.why(others.Link()), "it has no mention of echo")
		w.wantText(owner.why(w.say(ana, general, "no mention").Link()), "it has no mention of echo")
	})
}

func TestADMIN6WhyGivesTheCauseOfAFailedTurn(t *testing.T) {
	scenario(t, func(w *world) {
		vera := w.visitor("vera", account.Viewer)
		w.wantText(vera.why(w.ask("{exit}").Link()), "It ended with: “This turn failed because the agent quit unexpectedly.”")
		w.wantText(vera.why(w.ask("{call}{call}{call}").Link()), "The budget is spent (This conversation: $0.20 of $0.20)")
	}, priced, func(w *world) { w.settings.Budget = usage.Caps{Session: 200_000} })
}

func TestADMIN6APrivateTurnsCauseIsItsSpeakersAlone(t *testing.T) {
	scenario(t, func(w *world) {
		mia, owner := w.visitor("mia", account.Member), w.visitor("olga", account.Owner)
		w.linkIdentity("mia", "slack:"+ana)
		w.connectBank(ana, "ana")
		m := w.ask("{use bank_balance} {exit}")
		w.pass(20 * time.Second)
		w.wantText(mia.why(m.Link()), "quit unexpectedly")
		w.wantText(owner.why(m.Link()), "Only its speaker can read more")
		w.wantAbsent(owner.why(m.Link()), "quit unexpectedly")
	}, withBank(new(connectortest.Bank), connector.ByToken))
}

func TestADMIN7SpendStaysWithARemovedPerson(t *testing.T) {
	scenario(t, func(w *world) {
		owner, mia := w.visitor("olga", account.Owner), w.visitor("mia", account.Member)
		w.linkIdentity("mia", "slack:"+ana)
		mia.say(mia.dm(), "{call}{say a}")
		mia.do("/threads", "agent", "echo", "text", "{call}{say b}")
		w.ask("{call}{say c}")
		owner.do("/people/remove", "name", "mia")
		today := time.Now().UTC().Format(time.DateOnly)
		w.wantText(owner.reads("/spend"), "By person mia (removed "+today+") $0.30 Day")

		next := w.visitor("mia", account.Member)
		w.wantText(next.reads("/spend"), "$0.00 spent")
		next.say(next.dm(), "{call}{say d}")
		w.wantText(next.reads("/spend"), "By person mia $0.10 Day")

		w.stop()
		w.pass(24 * time.Hour)
		w.users = []account.Account{{Name: "kim", Role: account.Member, Configured: true}}
		w.start()
		kim := w.visitor("kim", account.Member)
		kim.say(kim.dm(), "{call}{say e}")
		kim.do("/threads", "agent", "echo", "text", "{call}{say f}")
		w.users = nil
		w.reload()
		page := owner.reads("/spend")
		w.wantText(page, "mia (removed "+today+") $0.30 kim (removed) $0.20 mia $0.10")
		daily := time.Now().UTC().Format(time.DateOnly) + ` 2 \S+ \$0.20 ` + today + ` 4 \S+ \$0.40`
		if !regexp.MustCompile(daily).MatchString(page) {
			w.Errorf("the days' figures are not in %q", page)
		}
	}, priced)
}

func TestADMIN8TheAuditLogIsFilteredAndInWords(t *testing.T) {
	scenario(t, func(w *world) {
		ada := w.visitor("ada", account.Admin)
		ada.do("/people/invite", "name", "Mia", "role", "member", "identity", "mia@example.com")
		_, err := w.node.Ops.People.CreateToken(w.Context(), ops.Local, resource.Grant{Name: "ci"})
		w.must(err)
		current := []string{
			"marks amount as amount, to as recipient", "kim: admin (slack:U1, slack:U2); lee: viewer",
			"linked to email:mia@example.com", "with the scopes read, write, for every agent",
		}
		w.wantText(ada.reads("/audit"), current...)
		w.wantAbsent(ada.reads("/audit"), "[", "]")

		signIns := ada.reads("/audit?action=sign_in")
		w.wantText(signIns, "by a one-time link")
		w.wantAbsent(signIns, current...)
		byAda := ada.reads("/audit?actor=ADA&text=mia")
		w.wantText(byAda, current[2], "a sign-in link")
		w.wantAbsent(byAda, current[3], "by a one-time link")
		w.wantText(ada.reads("/audit?text=%25"), "No entry matches")
		_, err = ada.Get("/audit?text=" + strings.Repeat("x", 501))
		w.wantText(fmt.Sprint(err), "up to 500 bytes")

		// An earlier release's entries read the same, and do not count as a change of the configuration.
		w.must(w.node.Store.Write(w.Context(), func(ctx context.Context, tx *store.Tx) error {
			for range 50 {
				w.must(tx.Audit(ctx, "old", store.Granted, "mia", "role member, linked to [slack:U1 slack:U2]"))
			}
			w.must(tx.Audit(ctx, "old", store.Granted, "t", "with the scopes [read write], for the agents []"))
			w.must(tx.Audit(ctx, "old", store.RolesChanged, "users", "kim: admin [slack:U1 slack:U2]; lee: viewer []"))
			return tx.Audit(ctx, "old", store.PolicyChanged, "echo", "pay: ask, marks map[amount:amount to:recipient]")
		}))
		w.pass(time.Second)
		w.restart()
		old := ada.reads("/audit?actor=old")
		w.wantText(old, current[0], current[1], current[3], "linked to slack:U1, slack:U2")
		w.wantAbsent(old, "[", "]")
		w.wantText(ada.get("/audit?actor=old"), "/audit?action=&amp;actor=old&amp;after=")
		w.same(fmt.Sprint(strings.Count(ada.reads("/audit?actor=configuration"), "configuration")), "2")
	}, func(w *world) {
		w.users = []account.Account{
			{Name: "kim", Role: account.Admin, Identities: []chat.Identity{"slack:U1", "slack:U2"}},
			{Name: "lee", Role: account.Viewer},
		}
		marks := map[string]event.Mark{"to": event.Recipient, "amount": event.Amount}
		w.settings.Policy = policy.Rules{{Tool: "pay", Action: policy.Ask, Marks: marks}}
	})
}

func TestADMIN9AgentsLookDifferentAndNoneThatIsOffIsOffered(t *testing.T) {
	scenario(t, func(w *world) {
		mia := w.visitor("mia", account.Member)
		faces := map[string]bool{}
		for _, face := range regexp.MustCompile(`avatar hue\d agent[^<]+`).FindAllString(mia.get("/agents"), -1) {
			faces[face] = true
		}
		w.same(fmt.Sprint(len(faces)), "10")

		w.others = nil
		w.reload()
		_, form, _ := strings.Cut(mia.get("/threads"), `<form method="post" action="/threads"`)
		form, _, _ = strings.Cut(form, "</form>")
		w.wantText(form, "scout")
		w.wantAbsent(form, "echo")
	}, func(w *world) {
		w.settings.Disabled = true
		w.others = []chat.AgentID{"claude", "codex", "coder", "code1", "code2", "code3", "code4", "code5"}
	})
}

// hanging is a host that takes a request, and gives up on it after an hour.
type hanging struct{}

func (hanging) RoundTrip(r *http.Request) (*http.Response, error) {
	select {
	case <-r.Context().Done():
	case <-time.After(time.Hour):
	}
	return nil, io.ErrUnexpectedEOF
}

func TestADMIN10SavingAKeyEndsWhenTheProviderHangsAndTheLogKnowsOfIt(t *testing.T) {
	const missing = "echo has no API key"
	scenario(t, func(w *world) {
		ada := w.visitor("ada", account.Admin)
		w.wantText(w.log.String(), missing)
		began := time.Now()
		ada.refused("did not answer in time", "/logins/shared", "name", "hanging", "key", scripted.Key)
		if waited := time.Since(began); waited > 20*time.Second {
			w.Errorf("it took %s", waited)
		}
		ada.do("/logins/shared", "name", "spare", "key", scripted.Key)
		w.stop()
		w.log.Reset()
		w.start()
		w.wantAbsent(w.log.String(), missing)
	}, func(w *world) {
		w.hosts["hanging.invalid"] = hanging{}
		for name, host := range map[string]string{"hanging": "hanging.invalid", "spare": "model.invalid"} {
			w.vendors = append(w.vendors, login.Vendor{Name: name, Settings: model.Settings{
				Provider: model.Provider(name), Kind: model.KindAnthropic, BaseURL: "http://" + host,
			}})
		}
		w.settings.Provider = "spare"
		w.settings.NoLogin = missing
	})
}
