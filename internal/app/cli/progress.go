package cli

import (
	"fmt"
	"io"
	"strings"

	"parley/internal/app/resource"
	"parley/internal/app/terminal"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/money"
)

// maxDetail is as much of a tool call as fits a line.
const maxDetail = 100

// progress shows the turn that answers one message. A terminal gets the answer as it is written.
// A pipe gets it once, exactly, since text that was taken back cannot be unwritten.
type progress struct {
	answer, notes io.Writer
	live          bool
	// quiet leaves out all but the waits for people and for children, without which the command would seem to hang.
	quiet bool

	work terminal.Work
	// midLine is set while the terminal's cursor is in a line of the answer.
	midLine bool
}

// add takes the next event that concerns the message.
func (p *progress) add(e event.Event) {
	if p.quiet && !waitsForOthers(e.Body) {
		return
	}
	for _, line := range p.work.Lines(e.Body) {
		if _, isCall := e.Body.(event.ToolStarted); isCall {
			line = chat.Clip(line, maxDetail)
		}
		p.note(line)
	}
	switch b := e.Body.(type) {
	case event.Text:
		p.write(b.Text)
	case event.Retract:
		if p.live && b.Remark {
			p.work.SkipRemark()
		} else if p.live {
			p.note("(the last words were taken back)")
		}
	case event.Notice:
		p.note(b.Text)
	case event.Asked:
		for _, line := range terminal.Asked(b) {
			p.note(line)
		}
		verb := "approve"
		if b.Sort == event.Question {
			verb = "answer"
		}
		p.note(fmt.Sprintf("Waiting for `parley approvals %s %s`.", verb, b.ID))
	case event.Decided:
		for _, line := range terminal.Decided(b) {
			p.note(line)
		}
	case event.Attached:
		p.note(fmt.Sprintf("attached %s, as the file %s", b.Name, b.ID))
	case event.Reply:
		if b.Waiting {
			p.note(b.Text)
		}
	case event.TurnEnded:
		if b.Ending == event.Retried {
			p.note(b.Say)
		}
		if b.Next != "" {
			p.note(resource.SayAwaitsChildren + " `parley approvals` lists whatever they ask.")
		}
	}
}

func waitsForOthers(body event.Body) bool {
	_, isAsk := body.(event.Asked)
	ended, _ := body.(event.TurnEnded)
	return isAsk || ended.Next != ""
}

func (p *progress) footer(sum *event.Summary) {
	if !p.quiet && sum.Usage != nil && sum.Usage.Statusline != event.None {
		p.note(money.Footer(*sum.Usage, sum.EndedAt))
	}
}

func (p *progress) write(text string) {
	if p.live {
		fmt.Fprint(p.answer, terminal.Printable(text))
		p.midLine = !strings.HasSuffix(text, "\n")
	}
}

func (p *progress) note(text string) {
	p.endLine()
	fmt.Fprintln(p.notes, "·", terminal.Printable(text))
}

func (p *progress) endLine() {
	if p.midLine {
		p.write("\n")
	}
}
