package prompt

import (
	"fmt"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// A transcript keeps its newest turns, and stays well inside the smallest context window in use.
const (
	maxTranscript = 200 << 10
	maxAnswer     = 32 << 10
	maxResult     = 2 << 10
	maxTools      = 40
)

// Transcript is a conversation written out for a runtime that has no memory of it. The zero value is empty.
type Transcript struct {
	turns   []string
	size    int
	dropped int
}

// Add appends a finished turn.
func (t *Transcript) Add(s *event.Summary) {
	var body strings.Builder
	body.WriteString(messages(s))
	for _, tool := range s.Tools[max(len(s.Tools)-maxTools, 0):] {
		body.WriteString(fence("tool", attribute("name", tool.Name), tool.Detail))
		if tool.Result != nil {
			body.WriteString(fence("result", "", chat.Clip(tool.Result.Output, maxResult)))
		}
	}
	if s.Len() > 0 {
		body.WriteString(fence("answer", "", chat.Clip(s.Text(), maxAnswer)))
	}
	turn := nest("turn", attribute("ending", string(s.End.Ending)), body.String())
	t.turns = append(t.turns, turn)
	t.size += len(turn)
	for t.size > maxTranscript && len(t.turns) > 1 {
		t.size -= len(t.turns[0])
		t.turns = t.turns[1:]
		t.dropped++
	}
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
