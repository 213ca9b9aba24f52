package console

import (
	"encoding/json"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/output"
	"parley/internal/pipeline/deliver"
)

func approvals(v *visit) error {
	all, err := v.Ops.Approvals(v.ctx, v.by)
	return v.show(frame{Title: "Approvals", Live: "/approvals/live?"}, approvalsPage(all), err)
}

func liveApprovals(v *visit) error {
	sent := sentParts{}
	return v.stream("", func() (u update, _ error) {
		all, err := v.Ops.Approvals(v.ctx, v.by)
		if err == nil {
			sent.add(v, &u, "list", approvalList(all))
		}
		return u, err
	})
}

func showApproval(v *visit) error {
	a, err := v.Ops.Approval(v.ctx, v.by, v.path("ask"))
	f := frame{Title: a.Heading()}
	if a.Outcome == nil {
		f.Live = deliver.AskPath(a.ID) + "/live?"
	}
	return v.show(f, approvalPage(a), err)
}

// liveApproval takes the form away once the ask is closed, whoever has closed it.
func liveApproval(v *visit) error {
	return v.stream("", func() (u update, _ error) {
		a, err := v.Ops.Approval(v.ctx, v.by, v.path("ask"))
		if a.Outcome != nil {
			u.parts = append(u.parts, reload)
		}
		return u, err
	})
}

// markedArguments are those that deserve a close look. A call with none is told by its first few.
func markedArguments(all []event.Argument) []event.Argument {
	const few = 3
	marked := slices.DeleteFunc(slices.Clone(all), func(a event.Argument) bool { return a.Mark == "" })
	if len(marked) == 0 {
		return all[:min(len(all), few)]
	}
	return marked
}

func decide(v *visit) error {
	d := chat.Decision{Action: chat.Action(v.value("action")), Text: v.value("text"), Confirm: v.value("confirm")}
	if d.Action == chat.Edit || d.Action == chat.Answer || d.Action == chat.Allow {
		d.Values = v.entered()
	}
	_, err := v.Ops.Decide(v.ctx, v.by, v.path("ask"), d)
	if v.value("stay") != "" {
		return v.stay(err)
	}
	return v.then(deliver.AskPath(v.path("ask")), err)
}

func indented(call json.RawMessage) string {
	block := output.Block(event.Result{Value: call})
	return strings.Trim(strings.TrimPrefix(block, "```json"), "`\n")
}

func argumentFacts(all []event.Argument) (rows [][]chat.Fact) {
	for _, arg := range all {
		rows = append(rows, []chat.Fact{{Name: arg.Label(), Value: arg.Value, Warning: arg.Warning}})
	}
	return rows
}

// approveAction is what the Approve button sends. For an editable call it sends the form too.
func approveAction(a event.Asked) chat.Action {
	if a.Editable {
		return chat.Edit
	}
	return chat.Approve
}
