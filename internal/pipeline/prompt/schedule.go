package prompt

import (
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// scheduleNote goes before the task of a person's schedule.
func (p *Builder) scheduleNote(m chat.Inbound) {
	if m.Scheduled && m.IsFollowUp() {
		p.note("The next message is the task of a schedule that " + m.Sender.Shown() + " has set, and its time has come. " +
			"They are not here. Do the task once, now: your answer is the result that people read.")
	}
}

// ScheduledResult adds what a schedule's run has posted in the thread, from a conversation of its own.
func (p *Builder) ScheduledResult(run *event.Summary) {
	body := messages(run) + fence("answer", "", chat.ClipMiddle(run.Text(), maxCutOff))
	p.b.WriteString(nest("context", attribute("of", "a scheduled run of yours in this thread"), body))
}
