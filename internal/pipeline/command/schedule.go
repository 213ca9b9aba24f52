package command

import (
	"parley/internal/domain/chat"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/schedule"
)

var setSchedule = command{
	name: "schedule",
	args: "CRON [ZONE] TASK",
	does: "have a task run at set times, as you",
	acts: withArgs,
	run:  func(r running) (Result, error) { return sayRefusal(runSchedule(r)) },
}

func runSchedule(r running) (Result, error) {
	if r.Args == "" {
		return say("%s", schedule.Usage)
	}
	draft, err := schedule.ReadDraft(r.Args)
	if err != nil {
		return Result{}, err
	}
	from := schedule.Origin{Conversation: r.Conversation, Message: r.Message}
	asked, err := r.schedules.Propose(r.ctx, r.tx, from, draft)
	if err != nil || r.Conversation.Surface != chat.API {
		return Result{}, err
	}
	return say("%s", schedule.InWords(asked))
}

// sayRefusal makes a reply of an error that is meant for the sender.
func sayRefusal(result Result, err error) (Result, error) {
	if refusal, refused := ask.MessageOf(err); refused {
		return say("%s", refusal)
	}
	return result, err
}
