package event

import (
	"slices"
	"strings"
	"time"
)

// Summary is one turn's events, folded.
type Summary struct {
	StartedAt time.Time
	Messages  []Message
	Tools     []Tool
	Remarks   []PlacedRemark
	Todos     []Todo
	Rulings   []Ruling
	Questions []Ruling
	Notices   []string
	Files     []Attached
	Usage     *Usage
	Result    *Result
	// Held is nil unless the turn was held.
	Held *Held
	// Waiting counts the asks that people have yet to decide.
	Waiting int
	// WaitingFor is what else the turn waits for, if anything.
	WaitingFor string
	// End is nil while the turn runs.
	End     *TurnEnded
	EndedAt time.Time

	text []byte
	// open holds the places in Tools of the calls that have no result yet, by their id.
	open map[string][]int
	// subagents has each subagent's number, by the id of the call that started it.
	subagents map[string]int
	// lenAtRemark is how long the text was at the newest remark.
	lenAtRemark int
}

// Tool is a call, with its result once it has one.
type Tool struct {
	ToolStarted
	// Subagent counts a turn's subagents from 1. It is 0 for the agent's own call.
	Subagent int
	Result   *ToolEnded
	// Seq is the number of the call's event, and ResultSeq of the result's.
	Seq, ResultSeq int64
}

// PlacedRemark is a remark with its place among the turn's tool calls.
type PlacedRemark struct {
	Text       string `json:"text"`
	AfterTools int    `json:"after_tools" doc:"How many of the turn's tool calls came before it."`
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
		s.Tools = append(s.Tools, Tool{ToolStarted: b, Subagent: s.subagent(b.Parent), Seq: e.Seq})
	case ToolEnded:
		for _, i := range s.open[b.ID] {
			s.Tools[i].Result = &b
			s.Tools[i].ResultSeq = e.Seq
		}
		delete(s.open, b.ID)
	case Remark:
		s.Remarks = append(s.Remarks, PlacedRemark{Text: b.Text, AfterTools: len(s.Tools)})
		s.lenAtRemark = len(s.text)
	case Todos:
		s.Todos = b.Items
	case Waiting:
		s.WaitingFor = b.For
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
		} else if b.Sort == Question {
			s.Questions = append(s.Questions, Ruling{Asked: b})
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

func (s *Summary) subagent(parent string) int {
	if parent == "" {
		return 0
	}
	if s.subagents == nil {
		s.subagents = map[string]int{}
	}
	if s.subagents[parent] == 0 {
		s.subagents[parent] = len(s.subagents) + 1
	}
	return s.subagents[parent]
}

// LastWords is for a turn that was cut off. It makes the newest remark a part of the answer, unless words followed it.
func (s *Summary) LastWords() (_ Text, ok bool) {
	if len(s.Remarks) == 0 || strings.TrimSpace(string(s.text[min(s.lenAtRemark, len(s.text)):])) != "" {
		return Text{}, false
	}
	words := s.Remarks[len(s.Remarks)-1].Text
	if len(s.text) > 0 {
		words = "\n\n" + words
	}
	return Text{Text: words}, true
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
