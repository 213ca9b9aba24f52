package command

import (
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/ask"
	"parley/internal/pipeline/schedule"
	"parley/internal/store"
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

// nothingWaits refuses a decision that names no ask. It points to a schedule that the sender may have meant, and does
// not set it, since they may also have meant a call that has just been decided.
func (r running) nothingWaits() error {
	offers, err := r.tx.OpenOffers(r.ctx, r.Conversation.ID, r.sender(), store.Now())
	if err != nil {
		return err
	}
	for _, offer := range offers {
		if offer.V.Sort == event.Schedule && (r.Name == "approve" || r.Name == "deny") {
			return ask.Refusal("To decide on that schedule, give its id: !" + r.Name + " " + offer.V.ID + ".")
		}
	}
	return ask.Refusal("Nothing like that is waiting here.")
}

// sayRefusal makes a reply of an error that is meant for the sender.
func sayRefusal(result Result, err error) (Result, error) {
	if refusal, refused := ask.MessageOf(err); refused {
		return say("%s", refusal)
	}
	return result, err
}
