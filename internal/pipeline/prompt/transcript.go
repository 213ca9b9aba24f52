package prompt

import (
	"cmp"
	"fmt"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/fault"
)

// The sizes of a transcript, in bytes.
const (
	// LongTranscript stays well inside the context window of any vendor's model.
	LongTranscript = 200 << 10
	// ShortTranscript is for a model that has no room for the long one.
	ShortTranscript = 12 << 10
)

const (
	maxResult = 2 << 10
	maxTools  = 40
)

// Transcript is a conversation written out for a runtime that has no memory of it. It keeps the newest turns. The zero
// value is empty.
type Transcript struct {
	// Limit is LongTranscript if it is left out.
	Limit int

	turns   []string
	size    int
	dropped int
}

// Add appends a finished turn.
func (t *Transcript) Add(s *event.Summary) {
	limit := cmp.Or(t.Limit, LongTranscript)
	turn := nest("turn", attribute("ending", string(s.End.Ending)), turnBody(s, limit))
	if s.End.Cause == fault.Declined {
		turn = nest("turn", attribute("ending", string(s.End.Ending)), declined)
	}
	t.turns = append(t.turns, turn)
	t.size += len(turn)
	for t.size > limit && len(t.turns) > 1 {
		t.size -= len(t.turns[0])
		t.turns = t.turns[1:]
		t.dropped++
	}
}

// turnBody writes out a turn in less than limit bytes: its newest messages and work, and its answer.
func turnBody(s *event.Summary, limit int) string {
	var posts []string
	for _, m := range s.Messages {
		posts = append(posts, fence("post", sender(m.Sender), chat.Clip(m.Text, limit/6)))
	}
	work := newestWork(s, min(maxResult, limit/24))
	body := newest(posts, limit/3) + newest(work, limit/3) + todoList(s, limit/12)
	if s.Len() > 0 {
		body += fence("answer", "", chat.Clip(s.Text(), limit/6))
	}
	return body
}

// newest joins as many of the last pieces as fit.
func newest(pieces []string, limit int) string {
	first := len(pieces)
	for first > 0 && len(pieces[first-1]) <= limit {
		first--
		limit -= len(pieces[first])
	}
	return strings.Join(pieces[first:], "")
}

// Transcript adds the earlier turns, if there are any.
func (p *Builder) Transcript(t Transcript) {
	if len(t.turns) == 0 {
		return
	}
	p.transcript(t)
	p.note("You have no memory of this conversation, so that is its transcript. The working tree is as you left it. " +
		"An interrupted turn's request may still apply; take up any other unfinished turn only if you are asked to.")
}

// Lost says that the working tree lacks the changes of the last turns. t has all that the agent does not remember.
func (p *Builder) Lost(t Transcript, turns int) {
	if len(t.turns) > 0 {
		p.transcript(t)
		p.note("That is the transcript of the turns that you do not remember.")
	}
	p.note(fmt.Sprintf("The working tree had to be taken back to an earlier state. "+
		"It lacks all changes made in the last %d turn(s), "+
		"so look before you rely on them. Their effects outside the sandbox, such as pushes, stay.", turns))
}

func (p *Builder) transcript(t Transcript) {
	if t.dropped > 0 {
		p.note(fmt.Sprintf("The first %d turns of this conversation are left out.", t.dropped))
	}
	p.b.WriteString(nest("transcript", "", strings.Join(t.turns, "")))
}
