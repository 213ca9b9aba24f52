package console

import (
	"encoding/json"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/output"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/deliver"
)

func approvals(v *visit) error {
	all, err := v.Ops.Approvals(v.ctx, v.by)
	return v.show(frame{Title: "Approvals"}, approvalsPage(all.Approvals), err)
}

func showApproval(v *visit) error {
	a, err := v.Ops.Approval(v.ctx, v.by, v.path("ask"))
	return v.show(frame{Title: a.Heading()}, approvalPage(a), err)
}

func decide(v *visit) error {
	d := ask.Decision{Action: chat.Action(v.value("action")), Text: v.value("text"), Confirm: v.value("confirm")}
	if d.Action == chat.Edit || d.Action == chat.Answer {
		d.Values = v.entered()
	}
	_, err := v.Ops.Decide(v.ctx, v.by, v.path("ask"), d)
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
