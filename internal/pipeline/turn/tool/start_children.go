package tool

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/domain/policy"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/children"
	"parley/internal/pipeline/turn/approval"
)

var startChildren = define(definition{
	Name: "start_children",
	Description: "Do large, independent tasks in parallel. Each child gets a copy of your files, its own branch and " +
		"only its task, and can open a pull request. They start when you end your turn; their results begin your next.",
	Schema: fmt.Sprintf(`{"type":"object","required":["tasks"],"properties":{
		"tasks":{"type":"array","minItems":1,"maxItems":%d,"items":{"type":"object","required":["name","task"],
			"properties":{"name":{"type":"string","maxLength":%d},"task":{"type":"string"}}}}}}`,
		children.Max, children.MaxName),
	Usual:   policy.Allow,
	Offered: hasNextTurn,
	Examine: checkParent,
}, runStartChildren)

// checkParent refuses a call before anyone is asked about it.
func checkParent(_ context.Context, e Env, _ *approval.Call) error {
	switch {
	case !hasNextTurn(e.Spec, e.Guard):
		return errors.New("this conversation cannot start children")
	case e.Spec.Audience.Held():
		return audience.ErrHeldParent
	case e.Spec.Message().IsPullNews():
		// Such a turn is led by what others wrote on a forge, and has rules of its own that a child would lack.
		return errors.New("a turn for a pull request's news cannot start children; do the work yourself")
	}
	return nil
}

type startChildrenArguments struct {
	Tasks []children.Task `json:"tasks"`
}

func runStartChildren(ctx context.Context, c call, a startChildrenArguments) (string, error) {
	masker := c.TurnMasker()
	for i, task := range a.Tasks {
		a.Tasks[i] = children.Task{Name: masker.Mask(task.Name), Text: masker.Mask(task.Text)}
	}
	err := c.Spec.Audience.StartChildren(ctx, c.Pass, a.Tasks)
	if _, forAgent := errors.AsType[children.Refusal](err); forAgent {
		return "", err
	}
	if err != nil {
		return "", c.Approvals.Conceal("no child was started", err)
	}
	return "They start when this turn ends, with your files as they are then. " +
		"End it now, with a line for people on what you have started. Do not wait or poll.", nil
}
