package console

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/money"
	"parley/internal/people/usage"
)

var periods = []int64{1, 7, 30, 90, 365}

func threads(v *visit) error {
	days := v.number("days", 7, 36500)
	page, err := v.Ops.Threads(v.ctx, v.by, ops.Listing{
		Since: time.Now().AddDate(0, 0, -int(days)),
		Limit: 50,
		After: chat.ConversationID(v.value("after")),
	})
	return v.show(frame{Title: "Threads"}, threadsPage(v.by, page, days, v.Ops.ListAgents(v.by).Agents), err)
}

func threadPath(id chat.ConversationID) string { return "/threads/" + string(id) }

func startConversation(v *visit) error {
	receipt, err := v.Ops.Start(v.ctx, v.by, ops.Send{Agent: v.value("agent"), Text: v.value("text"), Key: v.value("key")})
	return v.then(threadPath(receipt.ID), err)
}

func (v *visit) conversationID() chat.ConversationID {
	return chat.ConversationID(v.path("conversation"))
}

// conversationView is a conversation with some of its turns.
type conversationView struct {
	ops.Conversation
	ops.Transcript
	Waiting []ops.Approval
	// Said is Parley's word on the newest message, if that got no turn.
	Said string
	// Cut is the turn that can be continued, if there is one.
	Cut chat.TurnID
}

const turnsPerPage = 30

func (v *visit) conversation(after int64) (c conversationView, err error) {
	id := v.conversationID()
	if c.Conversation, err = v.Ops.Conversation(v.ctx, v.by, id); err != nil {
		return c, err
	}
	if c.Transcript, err = v.Ops.Transcript(v.ctx, v.by, id, after, turnsPerPage); err != nil {
		return c, err
	}
	if c.Cut, err = v.Ops.Continuable(v.ctx, v.by, id); err != nil {
		return c, err
	}
	waiting, err := v.Ops.Approvals(v.ctx, v.by)
	if err != nil {
		return c, err
	}
	c.Waiting = slices.DeleteFunc(waiting.Approvals, func(a ops.Approval) bool { return a.Conversation != id })
	for e, err := range v.Ops.Store.Events(v.ctx, id, max(c.LastEvent-1, 0)) {
		if err != nil {
			return c, err
		}
		if reply, ok := e.Body.(event.Reply); ok {
			c.Said = reply.Text
		}
	}
	return c, nil
}

func showConversation(v *visit) error {
	// The access check comes first, since Latest has none.
	if _, err := v.Ops.Conversation(v.ctx, v.by, v.conversationID()); err != nil {
		return err
	}
	latest, err := v.Ops.Latest(v.ctx, v.conversationID(), turnsPerPage)
	if err != nil {
		return err
	}
	after := v.number("from", latest+1, math.MaxInt64) - 1
	c, err := v.conversation(after)
	// Long turns fill a page sooner, and the conversation still opens at its end.
	for err == nil && c.Next != 0 && v.value("from") == "" {
		after = c.Next
		c, err = v.conversation(after)
	}
	if err != nil {
		return err
	}
	var f frame
	if c.Next == 0 {
		f.Live = withQuery(threadPath(c.ID)+"/live", "since", fmt.Sprint(after))
	}
	return v.showTab(f, conversationPage(v.by, c, after > 0), nil)
}

func send(v *visit) error {
	text := strings.ReplaceAll(v.value("text"), "\r\n", "\n")
	_, err := v.Ops.Send(v.ctx, v.by, ops.Send{To: v.conversationID(), Text: text, Key: v.value("key")})
	return v.stay(err)
}

func stopConversation(v *visit) error {
	_, err := v.Ops.Stop(v.ctx, v.by, v.conversationID())
	return v.stay(err)
}

func continueTurn(v *visit) error {
	return v.stay(v.Ops.Continue(v.ctx, v.by, v.conversationID(), chat.TurnID(v.value("turn"))))
}

func setBudget(v *visit) error {
	limit, ok := money.ParseDollars(cmp.Or(strings.TrimSpace(v.value("cap")), "0"))
	if !ok {
		return invalid("give an amount of US dollars, or nothing for the agent's own budget")
	}
	_, err := v.Ops.SetBudget(v.ctx, v.by, v.conversationID(), usage.Dollars(limit))
	return v.then(threadPath(v.conversationID()), err)
}

func forget(v *visit) error {
	gone, err := v.Ops.Forget(v.ctx, v.by, v.conversationID())
	if err != nil || len(gone.Copies) == 0 {
		return v.then("/threads", err)
	}
	if v.scripted() {
		return v.tell(http.StatusOK, outcome{Dialog: v.html(erasedDialog(gone.Copies))})
	}
	return v.show(frame{Title: "Erased"}, erasedPage(gone.Copies), nil)
}

func attachment(v *visit) error {
	return v.download(v.Ops.File(v.ctx, v.by, v.conversationID(), v.path("file")))
}
