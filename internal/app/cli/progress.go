package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mattn/go-isatty"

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

	message chat.MessageID
	turn    chat.TurnID
	sum     event.Summary
	work    terminal.Work
	// midLine is set while the terminal's cursor is in a line of the answer.
	midLine bool
}

func newProgress(answer, notes io.Writer, message chat.MessageID) *progress {
	file, ok := answer.(*os.File)
	return &progress{answer: answer, notes: notes, message: message, live: ok && isatty.IsTerminal(file.Fd())}
}

// add takes the conversation's next event. over is true once the message has had its outcome, and any outcome but an
// answer is an error.
func (p *progress) add(e event.Event) (over bool, err error) {
	switch b := e.Body.(type) {
	case event.Message:
		if b.ID == p.message {
			p.turn = e.Turn
		}
	case event.Reply:
		switch {
		case b.To != p.message:
		case b.Waiting:
			p.note(b.Text)
		case b.Done:
			fmt.Fprintln(p.answer, terminal.Printable(b.Text))
			return true, nil
		default:
			return true, errors.New(b.Text)
		}
	}
	if p.turn == "" || e.Turn != p.turn {
		return false, nil
	}

	p.sum.Add(e)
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
	case event.TurnEnded:
		if b.Ending == event.Retried {
			p.note(b.Say)
			return false, nil
		}
		p.finish()
		if p.sum.Usage != nil && p.sum.Usage.Statusline != event.None {
			p.note(money.Footer(*p.sum.Usage, e.At))
		}
		if b.Ending != event.Answered {
			return true, errors.New(b.Say)
		}
		return true, nil
	}
	return false, nil
}

func (p *progress) write(text string) {
	if p.live {
		fmt.Fprint(p.answer, terminal.Printable(text))
		p.midLine = !strings.HasSuffix(text, "\n")
	}
}

func (p *progress) note(text string) {
	if p.midLine {
		p.write("\n")
	}
	fmt.Fprintln(p.notes, "·", terminal.Printable(text))
}

func (p *progress) finish() {
	if p.midLine {
		p.write("\n")
	}
	if p.live {
		return
	}
	if p.sum.Result != nil {
		fmt.Fprintf(p.answer, "%s\n", p.sum.Result.Value)
	} else if p.sum.Len() > 0 {
		fmt.Fprintln(p.answer, strings.TrimSuffix(p.sum.Text(), "\n"))
	}
}
