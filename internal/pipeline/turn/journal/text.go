package journal

import (
	"bytes"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/lib/secret"
	"parley/internal/runtime"
)

// harmless is how many bytes of what may become a secret are shown meanwhile. Holding back
// every such ending would keep the last letter of ordinary words off the screen, and give a secret's opening away.
const harmless = secret.Opening - 1

// answerText builds an answer from streamed pieces, masking secrets even where a piece ends inside one.
type answerText struct {
	masker *secret.Masker

	// settled is masked for good. open follows it and may still turn out to begin a secret.
	settled []byte
	open    string
	// passages has the remarks too, since a runtime counts them in what it takes back.
	passages []passage
	// kept counts the passages that no tool call can turn into a remark any more.
	kept int
	// followed is set when a tool call has come after the others, and they are to be set aside once they are whole.
	followed bool
	// marked is set while the last passage is a remark that the model marked, and more of it may come.
	marked bool
	// unlogged counts the bytes at the end of that remark which the log has yet to get. It is negative while the log
	// has some of open too.
	unlogged int

	// logged is the answer as the events so far spell it. Its first agreed bytes are known to be current.
	logged []byte
	agreed int
}

// passage is one of the agent's separate pieces of text.
type passage struct {
	// start is where the passage begins in settled.
	start int
	// aside is set on a remark, which has its own words and takes no room in settled.
	aside bool
	words []byte
}

// write takes a piece of text. It returns the events of any remark that the piece shows to be over.
func (a *answerText) write(t runtime.Text) (events []event.Body) {
	if t.Opens || !a.continues(t) {
		if a.followed {
			events = a.setAside()
		}
		events = append(events, a.endPassage()...)
		a.begin(t.Remark)
	}
	masked := a.masker.Mask(a.open + t.Text)
	cut := len(masked) - a.masker.Unfinished(masked)
	a.add(masked[:cut])
	a.open = masked[cut:]
	return events
}

// continues reports whether the last passage can take the piece.
func (a *answerText) continues(t runtime.Text) bool {
	if len(a.passages) == 0 {
		return false
	}
	if t.Remark {
		return a.marked
	}
	return !a.passages[len(a.passages)-1].aside
}

func (a *answerText) begin(marked bool) {
	a.passages = append(a.passages, passage{start: len(a.settled), aside: marked})
	a.marked, a.unlogged = marked, 0
	if !marked && len(a.settled) > 0 {
		a.settled = append(a.settled, "\n\n"...)
	}
}

// add appends masked text to the last passage.
func (a *answerText) add(text string) {
	if !a.marked {
		a.settled = append(a.settled, text...)
		return
	}
	last := &a.passages[len(a.passages)-1]
	last.words = append(last.words, text...)
	a.unlogged += len(text)
}

// endPassage takes what is still open as no secret. It returns the events that a marked remark still needs.
func (a *answerText) endPassage() []event.Body {
	a.add(a.open)
	a.open = ""
	a.marked = false
	return a.unloggedRemark()
}

func (a *answerText) retract(passages int) {
	keep := max(len(a.passages)-passages, 0)
	if keep >= len(a.passages) {
		return
	}
	a.settled, a.open, a.passages = a.settled[:a.passages[keep].start], "", a.passages[:keep]
	a.marked, a.unlogged = false, 0
	a.kept = min(a.kept, keep)
	a.agreed = min(a.agreed, len(a.settled))
}

// shownOpen is as much of open as people are shown meanwhile.
func (a *answerText) shownOpen() string {
	if len(a.open) > harmless {
		return ""
	}
	return a.open
}

// changes returns the events that bring the log up to date.
func (a *answerText) changes() []event.Body {
	tail := bytes.Clone(a.settled[a.agreed:])
	if !a.marked {
		tail = append(tail, a.shownOpen()...)
	}
	var bodies []event.Body
	stale := a.logged[a.agreed:]
	added, extends := bytes.CutPrefix(tail, stale)
	if !extends {
		bodies = append(bodies, event.Retract{Bytes: len(stale)})
	}
	for _, piece := range pieces(added) {
		bodies = append(bodies, event.Text{Text: piece})
	}
	a.logged, a.agreed = append(a.logged[:a.agreed], tail...), len(a.settled)
	return bodies
}

// maxPiece is the most text in one event, so that a reader's page of events is small.
const maxPiece = 16 << 10

func pieces(text []byte) (all []string) {
	for len(text) > 0 {
		end := pieceEnd(text)
		all = append(all, string(text[:end]))
		text = text[end:]
	}
	return all
}

// pieceEnd returns where the first event's text ends, which is between two characters.
func pieceEnd(text []byte) int {
	if len(text) <= maxPiece {
		return len(text)
	}
	return chat.CharStart(text, maxPiece)
}
