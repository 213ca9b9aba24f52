package command

import (
	"errors"
	"fmt"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/readers"
	"parley/internal/pipeline/ask"
)

var allow = command{
	name: "allow",
	args: "[ID]",
	does: "allow for this thread what an approval or a refused host says it covers",
	acts: always,
	run:  func(r running) (Result, error) { return r.decide(chat.Allow) },
}

var allowed = command{
	name:      "allowed",
	does:      "list what is allowed for this thread",
	showsWork: true,
	run:       runAllowed,
}

var revoke = command{
	name: "revoke",
	args: "ID|all",
	does: "have the agent ask about that again",
	acts: withArgs,
	run:  runRevoke,
}

const sayNothingAllowed = "Nothing is allowed for this thread beyond the agent's own settings."

func runAllowed(r running) (Result, error) {
	if r.Begin == nil {
		return say("!allowed needs a thread. Send it there as a message.")
	}
	all, err := r.asks.Remembered(r.ctx, r.tx.Queries, r.Conversation.ID)
	if err != nil {
		return Result{}, err
	}
	if len(all) == 0 {
		return say(sayNothingAllowed)
	}
	lines := []string{"Allowed for this thread:"}
	for _, one := range all {
		lines = append(lines, describeRemembered(one, ask.ReadersOf(r.Conversation, r.Message)))
	}
	lines = append(lines, "To end one, send !revoke and its id.")
	return say("%s", strings.Join(lines, "\n"))
}

// describeRemembered keeps from outsiders what an approval keeps from them.
func describeRemembered(one ask.Remembered, now readers.Scope) string {
	cover := one.Cover.V
	what := cover.What()
	if now == readers.World && (cover.Host == "" || cover.Readers < now) {
		what = "see the console, since people from outside can read this thread"
	}
	if why := one.WhyLapsed(now); why != "" {
		return fmt.Sprintf("%s: %s · not in force, since %s", one.ID, what, why)
	}
	return fmt.Sprintf("%s: %s · by %s · uses: %d", one.ID, what, one.Approver, one.Uses)
}

// runRevoke is for anyone whom the agent serves, since it only has the agent ask more.
func runRevoke(r running) (Result, error) {
	id := r.First()
	if id == "" {
		return say("Send !revoke with an id from !allowed, or !revoke all.")
	}
	by, err := r.asks.Actor(r.ctx, r.tx.Queries, r.Message.Sender, r.Message.Thread.Surface, r.Role)
	if err != nil {
		return Result{}, err
	}
	if id == "all" {
		return r.revokeAll(by)
	}
	err = r.asks.Revoke(r.ctx, r.tx, r.Conversation.ID, id, by.Audited())
	if errors.Is(err, ask.ErrRevoked) {
		return say("%s !allowed lists what is.", err)
	}
	if err != nil {
		return Result{}, err
	}
	return say("%s is revoked.", id)
}

func (r running) revokeAll(by ask.Actor) (Result, error) {
	count, err := r.asks.RevokeAll(r.ctx, r.tx, r.Conversation.ID, by.Audited())
	if err != nil {
		return Result{}, err
	}
	if count == 0 {
		return say(sayNothingAllowed)
	}
	return say("All that was allowed for this thread is revoked.")
}
