package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"parley/internal/domain/forge"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turn/forgeread"
)

// decision is what an operator is shown of an approval or a merge. Only Text and Method are the agent's words.
type decision struct {
	// Item has the repository as the thread knows it, which after a rename is not as Link has it.
	Item   itemName `json:"item"`
	Link   string   `json:"link"`
	Title  string   `json:"title"`
	Commit string   `json:"commit"`
	Base   string   `json:"into"`
	Checks string   `json:"checks"`
	Text   string   `json:"text,omitempty"`
	Method string   `json:"method,omitempty"`
}

// askOperator puts a decision in place of a call's arguments. The call then always asks, and cannot be edited.
func askOperator(ctx context.Context, e Env, request *approval.Call) error {
	it, err := e.itemOf(ctx, request)
	if err != nil {
		return err
	}
	pull, err := e.pullAt(ctx, it)
	if err != nil {
		return err
	}
	if pull.State != forge.Open {
		return fmt.Errorf("the pull request is %s", pull.State)
	}
	var d decision
	if err := json.Unmarshal(request.Arguments, &d); err != nil {
		return err
	}
	d.Item = itemName(fmt.Sprint(it.Repository, "#", it.Number))
	d.Link, d.Title, d.Commit, d.Base = pull.Link, pull.Title, pull.Commit, pull.Base
	d.Checks = "cannot be read"
	if checks, err := forgeread.Forge(it.host).Checks(ctx, it.Repository, pull.Commit); err == nil {
		d.Checks = forgeread.Tally(checks)
	}
	request.Schema = nil
	request.AlwaysAsks = true
	request.Arguments, err = json.Marshal(d)
	return err
}

// findDecided finds the pull request of a decision, if that is still what the operator was shown.
func (e Env) findDecided(ctx context.Context, d decision) (item, error) {
	it, err := e.findItem(ctx, d.Item)
	if err != nil {
		return it, err
	}
	pull, err := e.pullAt(ctx, it)
	if err == nil && (pull.Commit != d.Commit || pull.Base != d.Base || pull.State != forge.Open) {
		err = errors.New("nothing was done, since the pull request has changed since the operator was asked")
	}
	return it, err
}
