package tool

import (
	"context"
	"errors"
	"time"

	"parley/internal/domain/policy"
	"parley/internal/pipeline/turn/approval"
)

var lookAgain = define(definition{
	Name:        "look_again",
	Description: "End your turn, and be woken once in this conversation later. Use it instead of sleeping.",
	Schema: `{"type":"object","required":["minutes","note"],"properties":{
		"minutes":{"type":"integer","minimum":1,"maximum":10080},
		"note":{"type":"string","maxLength":2000,"description":"What to do then."}}}`,
	Usual:   policy.Allow,
	Offered: hasNextTurn,
	Examine: checkLookAgain,
}, runLookAgain)

// checkLookAgain refuses a call before anyone is asked about it.
func checkLookAgain(_ context.Context, e Env, _ *approval.Call) error {
	switch {
	case !hasNextTurn(e.Spec, e.Guard):
		return errors.New("this conversation ends with your answer, so nothing can wake it")
	case e.Spec.Message().IsPullNews():
		// Such a turn is led by what others wrote on a forge, and has rules of its own that the later one would lack.
		return errors.New("a turn for a pull request's news cannot look again; further news will wake you")
	}
	return nil
}

type lookAgainArguments struct {
	Minutes float64 `json:"minutes"`
	Note    string  `json:"note"`
}

func runLookAgain(ctx context.Context, c call, a lookAgainArguments) (string, error) {
	wait := time.Duration(a.Minutes) * time.Minute
	line, refusal, err := c.Spec.Audience.LookAgain(ctx, c.Pass, wait, c.TurnMasker().Mask(a.Note))
	if err != nil {
		return "", c.Approvals.Conceal("nothing will wake you", err)
	}
	if refusal != "" {
		return "", errors.New(refusal)
	}
	c.EndSoon()
	return "The thread is told: " + line + " Call nothing more. Say briefly where things stand, and end your turn.", nil
}
