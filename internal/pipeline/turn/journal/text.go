package journal

import (
	"bytes"
	"unicode/utf8"

	"parley/internal/domain/event"
	"parley/internal/lib/secret"
	"parley/internal/runtime"
)

// harmless is how many bytes of what may become a secret are shown meanwhile. Holding back
// every such ending would keep the last letter of ordinary words off the screen.
const harmless = 3

// answerText builds an answer from streamed pieces, masking secrets even where a piece ends inside one.
type answerText struct {
	masker *secret.Masker

	// settled is masked for good. open follows it and may still turn out to begin a secret.
	settled []byte
	open    string
	// passages holds where each passage begins in settled.
	passages []int

	// logged is the answer as the events so far spell it. Its first agreed bytes are known to be current.
	logged []byte
	agreed int
}

func (a *answerText) write(t runtime.Text) {
	if t.Opens {
		a.settle()
		a.passages = append(a.passages, len(a.settled))
		if len(a.settled) > 0 {
			a.settled = append(a.settled, "\n\n"...)
		}
	}
	masked := a.masker.Mask(a.open + t.Text)
	cut := len(masked) - a.masker.Unfinished(masked)
	a.settled, a.open = append(a.settled, masked[:cut]...), masked[cut:]
}

// settle is for the end of a passage, where what is still open is no secret.
func (a *answerText) settle() {
	a.settled, a.open = append(a.settled, a.open...), ""
}

func (a *answerText) retract(passages int) {
	keep := max(len(a.passages)-passages, 0)
	if keep == len(a.passages) {
		return
	}
	a.settled, a.open, a.passages = a.settled[:a.passages[keep]], "", a.passages[:keep]
	a.agreed = min(a.agreed, len(a.settled))
}

// changes returns the events that bring the log up to date.
func (a *answerText) changes() []event.Body {
	tail := bytes.Clone(a.settled[a.agreed:])
	if len(a.open) <= harmless {
		tail = append(tail, a.open...)
	}
	var bodies []event.Body
	stale := a.logged[a.agreed:]
	added, extends := bytes.CutPrefix(tail, stale)
	if !extends {
		bodies = append(bodies, event.Retract{Bytes: len(stale)})
	}
	for len(added) > 0 {
		end := pieceEnd(added)
		bodies = append(bodies, event.Text{Text: string(added[:end])})
		added = added[end:]
	}
	a.logged, a.agreed = append(a.logged[:a.agreed], tail...), len(a.settled)
	return bodies
}

// maxPiece is the most text in one event, so that a reader's page of events is small.
const maxPiece = 16 << 10

// pieceEnd returns where the first event's text ends, which is between two characters.
func pieceEnd(text []byte) int {
	if len(text) <= maxPiece {
		return len(text)
	}
	end := maxPiece
	for end > maxPiece-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
