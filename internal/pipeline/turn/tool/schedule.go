package tool

import (
	"context"
	"errors"

	"parley/internal/domain/policy"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/schedule"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turnspec"
)

var setSchedule = define(definition{
	Name:        "schedule",
	Description: "Propose a recurring task for this channel, which the speaker then confirms. !schedules manages them.",
	Schema: `{"type":"object","required":["cron","task"],"properties":{
		"cron":{"type":"string","description":"Five fields, in the speaker's local time."},
		"task":{"type":"string","description":"Complete in itself: a run knows nothing of this thread."},
		"timezone":{"type":"string","description":"IANA name. Only if the speaker names a zone."}}}`,
	Usual:   policy.Allow,
	Offered: func(spec turnspec.Spec, _ *turnspec.Guard) bool { return !spec.Conversation.IsChild() },
	Examine: needsSpeaker,
}, runSchedule)

// needsSpeaker refuses a call before anyone is asked about it.
func needsSpeaker(_ context.Context, e Env, _ *approval.Call) error {
	if e.Spec.Audience.Held() {
		return errors.New(audience.SayHeldSetsNone) //nolint:staticcheck // the model reads it as sentences
	}
	return schedule.MaySet(e.Spec.Message())
}

type scheduleArguments struct {
	Cron     string `json:"cron"`
	Task     string `json:"task"`
	Timezone string `json:"timezone"`
}

func runSchedule(ctx context.Context, c call, a scheduleArguments) (string, error) {
	draft := schedule.Draft{Line: a.Cron, Zone: a.Timezone, Task: c.TurnMasker().Mask(a.Task)}
	shown, refusal, err := c.Spec.Audience.ProposeSchedule(ctx, c.Pass, draft)
	if err != nil {
		return "", c.Approvals.Conceal("nothing was proposed", err)
	}
	if refusal != "" {
		return "", errors.New(refusal)
	}
	return "It is not set until the speaker confirms it, and you will not be told. The thread shows:\n" + shown, nil
}
