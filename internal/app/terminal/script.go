package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/money"
)

// maxWorkLine is as much of a tool call or a remark as is shown.
const maxWorkLine = 300

// line is a finished line, which goes into the terminal's history.
type line struct {
	kind kind
	text string
}

type kind int

const (
	answer kind = iota
	heading
	note
)

// status is the part of a chat that may still change.
type status struct {
	// partial is the answer's last line.
	partial string
	// since is when the running turn began, and doing its tool.
	since time.Time
	doing string
	// pending holds the messages from here that no turn has taken yet.
	pending []pending
	away    bool
}

type pending struct {
	id   chat.MessageID
	text string
}

// script turns a conversation's events into lines.
type script struct {
	status
	agent string
	lines []line
	sum   event.Summary
	work  Work
	// speaking is set while the lines stand under the agent's name.
	speaking bool
	// settled holds the messages that have been shown, with true once they have had their outcome.
	settled map[chat.MessageID]bool
	// continued has the message that brings the children's results, by each message whose turn started children.
	continued map[chat.MessageID]chat.MessageID
}

func (s *script) take() (lines []line) {
	lines, s.lines = s.lines, nil
	return lines
}

func (s *script) put(k kind, text string) {
	for l := range strings.SplitSeq(Printable(text), "\n") {
		s.lines = append(s.lines, line{k, l})
	}
}

func (s *script) endLine() {
	if s.partial != "" {
		s.put(answer, s.partial)
		s.partial = ""
	}
}

func (s *script) note(text string) {
	s.endLine()
	if text != "" {
		s.put(note, "· "+text)
	}
}

func (s *script) head(name string) {
	s.endLine()
	s.put(answer, "")
	s.put(heading, oneLine(name))
}

func (s *script) speak() {
	if !s.speaking {
		s.speaking = true
		s.head(s.agent)
	}
}

// sent notes a message from here, whose events may have come already.
func (s *script) sent(id chat.MessageID, text string) {
	if _, shown := s.settled[id]; !shown {
		s.pending = append(slices.Clip(s.pending), pending{id, text})
	}
}

func (s *script) markShown(id chat.MessageID, settled bool) {
	s.settled[id] = settled
	s.pending = slices.DeleteFunc(slices.Clone(s.pending), func(u pending) bool { return u.id == id })
}

func (s *script) add(e event.Event) {
	if _, starts := e.Body.(event.TurnStarted); starts {
		s.sum = event.Summary{}
		s.work = Work{}
		s.since = e.At
	}
	s.sum.Add(e)
	for _, line := range s.work.Lines(e.Body) {
		s.speak()
		s.note(chat.Clip(line, maxWorkLine))
	}
	switch b := e.Body.(type) {
	case event.Message:
		s.markShown(b.ID, false)
		s.head(b.Sender.Shown())
		s.put(answer, strings.TrimRight(b.Text, "\n"))
		s.speaking = false
	case event.Text:
		if !s.speaking {
			b.Text = strings.TrimLeft(b.Text, "\n")
		}
		s.speak()
		s.write(b.Text)
	case event.Retract:
		s.retract(b)
	case event.Notice:
		s.note(b.Text)
	case event.Attached:
		s.note(fmt.Sprintf("attached %s, as the file %s", b.Name, b.ID))
	case event.Asked:
		s.note(strings.Join(Asked(b), "\n  "))
		s.note(howToDecide(b))
	case event.Decided:
		s.note(strings.Join(Decided(b), "\n  "))
	case event.Held:
		s.note("Only its speaker can read this turn.")
	case event.Shared:
		s.head(b.By.Shown() + " shared")
		s.put(answer, b.Text)
	case event.Reply:
		s.note(b.Text)
		if !b.Waiting {
			s.markShown(b.To, true)
		}
	case event.TurnEnded:
		s.end(b, e.At)
	}
	tool, _ := s.sum.Running()
	s.doing = cmp.Or(tool.Name, "thinking")
	if s.sum.WaitingFor != "" {
		s.doing = "waiting for " + oneLine(s.sum.WaitingFor)
	}
	if s.sum.Waiting > 0 {
		s.doing = "waiting for a person"
	}
}

func (s *script) retract(r event.Retract) {
	if r.Remark && r.Bytes > len(s.partial) {
		// Some of the remark is in the terminal's history, so all of it stays.
		s.endLine()
		s.work.SkipRemark()
		return
	}
	s.partial = s.partial[:max(len(s.partial)-r.Bytes, 0)]
	if s.partial == "" && !r.Remark {
		s.note("(the last words were taken back)")
	}
}

func (s *script) write(text string) {
	if s.partial == "" && len(s.sum.Tools) > 0 && strings.HasPrefix(text, "\n\n") {
		// The tool's line has ended the one before.
		text = text[1:]
	}
	s.partial += text
	if end := strings.LastIndexByte(s.partial, '\n'); end >= 0 {
		s.put(answer, s.partial[:end])
		s.partial = s.partial[end+1:]
	}
}

func (s *script) end(how event.TurnEnded, at time.Time) {
	s.note(how.Say)
	if u := s.sum.Usage; u != nil {
		s.note(money.Footer(*u, at))
	}
	s.since = time.Time{}
	for _, m := range s.sum.Messages {
		s.settled[m.ID] = how.Ending != event.Retried
		if how.Next != "" {
			s.continued[m.ID] = how.Next
		}
	}
}

// isAnswered reports whether a message has had its outcome, with the summary of any children that its turn started.
func (s *script) isAnswered(id chat.MessageID) bool {
	for s.continued[id] != "" {
		id = s.continued[id]
	}
	return s.settled[id]
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
