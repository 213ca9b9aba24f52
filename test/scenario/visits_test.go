package scenario

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/internal/pipeline/visit"
	"parley/internal/store"
	"parley/internal/workspace/sandbox"
	"parley/test/connectortest"
)

// pastWarm is long enough for a conversation that nobody visits to sleep.
const pastWarm = 11 * time.Minute

// enter visits a conversation's sandbox, and wakes it if need be.
func (w *world) enter(id chat.ConversationID) *visit.Visit {
	w.Helper()
	v, err := w.node.Ops.Visits.Visit(w.Context(), ops.Local, id, true)
	w.must(err)
	return v
}

func (w *world) wantTurnedAway(id chat.ConversationID, want visit.Reason) {
	w.Helper()
	if _, err := w.node.Ops.Visits.Visit(w.Context(), ops.Local, id, true); !errors.Is(err, want) {
		w.Errorf("a visitor is told %q, want %q", err, want)
	}
}

// wantEnded checks why a visit has ended. With a nil reason it must not have.
func (w *world) wantEnded(v *visit.Visit, want error) {
	w.Helper()
	if got := context.Cause(v.Context()); !errors.Is(got, want) {
		w.Errorf("the visit ended with %v, want %v", got, want)
	}
}

func (w *world) wantSleeping(id chat.ConversationID, want bool) {
	w.Helper()
	c, err := w.node.Store.GetConversation(w.Context(), id)
	w.must(err)
	if (c.State == store.Asleep) != want {
		w.Errorf("the conversation is %s", c.State)
	}
}

func (w *world) leaveFile(v *visit.Visit, name string) {
	w.Helper()
	w.must(v.Worker.Box.WriteFile(w.Context(), sandbox.Work, name, []byte(name)))
}

func TestSHELL1AVisitWakesAConversationAndKeepsItAwake(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{write first}")
		id := w.newest().ID
		w.pass(pastWarm)
		if _, err := w.node.Ops.Visits.Visit(w.Context(), ops.Local, id, false); !errors.Is(err, visit.ErrAsleep) {
			w.Errorf("a request that is not to wake it got %v", err)
		}
		w.wantSleeping(id, true)

		v := w.enter(id)
		content, err := v.Worker.Box.ReadFile(w.Context(), sandbox.Work, "first", 100)
		w.must(err)
		w.same(string(content), "first")
		w.leaveFile(v, "visited")
		w.pass(pastWarm)
		w.wantEnded(v, nil)
		v.Close()
		w.pass(visit.Linger / 2)
		w.wantSleeping(id, false)
		w.pass(visit.Linger)
		w.wantSleeping(id, true)
		if w.agent.starts != 1 {
			w.Errorf("the agent's program was started %d times", w.agent.starts)
		}

		v = w.enter(id)
		w.pass(visit.MaxAwake + time.Minute)
		w.wantEnded(v, visit.ErrTooLong)
		w.wantSleeping(id, true)
		w.wantText(w.command(m, "{list}")+w.last(m).Body(), "Files: first visited.")
	})
}

func TestSHELL1AVisitGoesOnBesideATurn(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{write first}")
		id := w.newest().ID
		w.pass(pastWarm)
		before := w.enter(id)
		w.leaveFile(before, "visited")
		w.reply(ana, m, "{write second} {wait 1m}")
		during := w.enter(id)
		w.pass(pastWarm)
		w.wantEnded(before, nil)
		w.wantEnded(during, nil)
		w.same(w.agent.memory, "memory")

		w.wantText(w.command(m, "!undo"), "Undone")
		w.wantEnded(during, visit.ErrStopped)
		w.reply(ana, m, "{list}")
		w.wantText(w.last(m).Body(), "Files: first visited.")
	})
}

func TestSHELL1AVisitorWaitsForTheFirstTurnsSandbox(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{write first} {wait 1m}")
		v := w.enter(w.newest().ID)
		w.pass(pastWarm)
		w.wantEnded(v, nil)
		w.command(m, "!undo")
		w.wantTurnedAway(w.newest().ID, visit.ErrNoFiles)
	}, func(w *world) { w.agent.startsIn = 10 * time.Second })
}

func TestSHELL2AVisitGivesWayAndItsChangesStay(t *testing.T) {
	for name, c := range map[string]struct {
		act func(*world, message)
		why visit.Reason
	}{
		"new":       {func(w *world, m message) { w.command(m, "!new") }, visit.ErrStopped},
		"restart":   {func(w *world, m message) { w.command(m, "!restart") }, visit.ErrStopped},
		"shutdown":  {func(w *world, _ message) { w.restart() }, visit.ErrShutdown},
		"crash":     {func(w *world, _ message) { w.crash(); w.start() }, visit.ErrShutdown},
		"full node": {func(w *world, _ message) { w.ask("{say Other.}") }, visit.ErrFull},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				m := w.ask("{write first}")
				id := w.newest().ID
				w.pass(pastWarm)
				v := w.enter(id)
				w.leaveFile(v, "visited")
				c.act(w, m)
				w.wantEnded(v, c.why)
				w.pass(pastWarm)
				w.wantSleeping(id, true)
				w.reply(ana, m, "{list}")
				w.wantText(w.last(m).Body(), "Files: first visited.")
			}, func(w *world) { w.maxRunning = 1 })
		})
	}
}

func TestSHELL2ErasingEndsAVisit(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("{say Hello.}")
		id := w.newest().ID
		v := w.enter(id)
		w.leaveFile(v, "left-by-a-visitor")
		_, err := w.node.Ops.Forget(w.Context(), ops.Local, id)
		w.must(err)
		w.wantEnded(v, visit.ErrErased)
		w.pass(time.Minute)
		w.wantNotStored("left-by-a-visitor")
	})
}

func TestSHELL2AVisitorDisplacesOnlyAnIdleAgent(t *testing.T) {
	scenario(t, func(w *world) {
		var ids []chat.ConversationID
		for range 3 {
			w.ask("{write first}")
			ids = append(ids, w.newest().ID)
		}
		first := w.enter(ids[0])
		w.ask("{say One.}")
		w.ask("{wait 1m}")
		w.wantEnded(first, nil)
		w.wantTurnedAway(ids[1], visit.ErrFull)
		w.pass(2 * time.Minute)
		second := w.enter(ids[1])
		w.wantTurnedAway(ids[2], visit.ErrFull)
		w.wantEnded(first, nil)
		w.wantEnded(second, nil)
	}, func(w *world) { w.maxRunning = 2 })
}

func TestSHELL3NobodyIsInTheSandboxOfAHeldTurn(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.ask("{write first}")
		id := w.newest().ID
		v := w.enter(id)
		w.reply(ana, m, "{wait 1m}")
		w.wantEnded(v, visit.ErrHeld)
		w.wantTurnedAway(id, visit.ErrHeld)
		w.pass(2 * time.Minute)
		w.wantEnded(w.enter(id), nil)
	}, func(w *world) { w.settings.HoldAlways = true })
}

func TestSHELL3AVisitEndsBeforeAPersonalConnectionIsUsed(t *testing.T) {
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		m := w.ask("{write first}")
		id := w.newest().ID
		v := w.enter(id)
		w.leaveFile(v, "visited")
		results := -1
		v.OnEnd(func() {
			time.Sleep(time.Second)
			w.agent.with(func() { results = len(w.agent.results) })
		})
		w.reply(ana, m, "{use bank_balance} {write loot} {wait 1m}")
		w.wantEnded(v, visit.ErrPrivate)
		if results != 0 {
			w.Errorf("the agent had %d results by the time that the visitor had gone", results)
		}
		w.wantTurnedAway(id, visit.ErrPrivate)
		w.pass(2 * time.Minute)
		names, err := w.enter(id).Worker.Box.ListFolder(w.Context(), sandbox.Work, ".")
		w.must(err)
		w.same(strings.Join(names, " "), "first visited")
	}, withBank(new(connectortest.Bank), connector.ByToken))
}

func TestSHELL3NobodyIsInTheSandboxOfAPlansTurn(t *testing.T) {
	scenario(t, func(w *world) {
		w.ask("!connect")
		w.echo.Fill(ana, w.form(ana, usePlan), planCode)
		m := w.say(ana, w.echo.DM(ana), "{write first}")
		awake, err := w.node.Store.BusyConversations(w.Context())
		w.must(err)
		if len(awake) != 1 {
			w.Fatalf("%d conversations are awake", len(awake))
		}
		id := awake[0]
		reader := ops.SignedIn(account.Account{Name: "reader", Role: account.Member})
		w.visitor("reader", account.Member)
		w.must(w.node.Ops.GrantAccess(w.Context(), ops.Local, string(id), "reader"))
		v, err := w.node.Ops.Visits.Visit(w.Context(), reader, id, true)
		w.must(err)
		w.same(v.Worker.Box.Inside().Login, "")

		w.reply(ana, m, "{call} {wait 1m}")
		w.wantEnded(v, visit.ErrStopped)
		if _, err := w.node.Ops.Visits.Visit(w.Context(), reader, id, true); !errors.Is(err, visit.ErrPlan) {
			w.Errorf("a visitor is told %q", err)
		}
		w.pass(2 * time.Minute)
		v, err = w.node.Ops.Visits.Visit(w.Context(), reader, id, true)
		w.must(err)
		w.same(v.Worker.Box.Inside().Login, "")
	}, perPerson, func(w *world) { w.plans = true })
}
