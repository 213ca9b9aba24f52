package event

import (
	"slices"
	"time"
)

// Summary is one turn's events, folded.
type Summary struct {
	StartedAt time.Time
	Messages  []Message
	Tools     []Tool
	Rulings   []Ruling
	Notices   []string
	Files     []Attached
	Usage     *Usage
	Result    *Result
	// Held is nil unless the turn was held.
	Held *Held
	// Waiting counts the asks that people have yet to decide.
	Waiting int
	// End is nil while the turn runs.
	End     *TurnEnded
	EndedAt time.Time

	text []byte
	// open holds the places in Tools of the calls that have no result yet, by their id.
	open map[string][]int
}

// Tool is a call, with its result once it has one.
type Tool struct {
	ToolStarted
	Result *ToolEnded
}

// Add folds in the turn's next event.
func (s *Summary) Add(e Event) {
	switch b := e.Body.(type) {
	case TurnStarted:
		s.StartedAt = e.At
	case Message:
		s.Messages = append(s.Messages, b)
	case Text:
		s.text = append(s.text, b.Text...)
	case Retract:
		s.text = s.text[:max(len(s.text)-b.Bytes, 0)]
	case ToolStarted:
		if s.open == nil {
			s.open = map[string][]int{}
		}
		s.open[b.ID] = append(s.open[b.ID], len(s.Tools))
		s.Tools = append(s.Tools, Tool{ToolStarted: b})
	case ToolEnded:
		for _, i := range s.open[b.ID] {
			s.Tools[i].Result = &b
		}
		delete(s.open, b.ID)
	case Notice:
		s.Notices = append(s.Notices, b.Text)
	case Attached:
		s.Files = append(s.Files, b)
	case Result:
		s.Result = &b
	case Held:
		s.Held = &b
	case Asked:
		s.Waiting++
		if b.Tool != "" {
			s.Rulings = append(s.Rulings, Ruling{Asked: b})
		}
	case Decided:
		s.Waiting--
		s.addDecision(b)
	case Usage:
		s.Usage = &b
	case TurnEnded:
		s.End, s.EndedAt = &b, e.At
	}
}

// Text is the answer so far.
func (s *Summary) Text() string { return string(s.text) }

// Running returns the newest call that has no result yet.
func (s *Summary) Running() (Tool, bool) {
	for _, v := range slices.Backward(s.Tools) {
		if v.Result == nil {
			return v, true
		}
	}
	return Tool{}, false
}

// Len is the length of Text in bytes.
func (s *Summary) Len() int { return len(s.text) }
