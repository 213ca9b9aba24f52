package journal

import (
	"regexp"
	"slices"
	"strings"

	"parley/internal/domain/event"
)

// maxAside is the most bytes of unmarked words that a tool call turns into a remark.
const maxAside = 300

// substance matches what a reader would miss in the answer: a block of code, a link, a list, a table or a heading.
var substance = regexp.MustCompile("(?m)```|~~~|://|^[ \t]*(?:[-*+]|#+|\\d+[.)]) |^[ \t]*\\|")

// setAside is for a tool call. It turns the words since the call before into a remark, if they are few and plain.
// They went out as the answer, so that nobody waited for them, and are taken back.
func (a *answerText) setAside() (events []event.Body) {
	events = a.endPassage()
	recent := a.passages[a.kept:]
	a.keep()
	if len(recent) == 0 {
		return events
	}
	start := recent[0].start
	words := strings.TrimSpace(string(a.settled[start:]))
	if len(words) > maxAside || substance.MatchString(words) {
		return events
	}
	if len(a.logged) > start {
		// A reader who cannot take words back is not left with half a sentence.
		events = append(events, a.changes()...)
	}
	if len(a.logged) > start {
		events = append(events, event.Retract{Bytes: len(a.logged) - start, Remark: true})
		a.logged = a.logged[:start]
	}
	// The newest passage comes first, since each ends where the next began.
	for i, p := range slices.Backward(recent) {
		if !p.aside {
			recent[i].aside = true
			recent[i].words = slices.Clone(a.settled[p.start:])
		}
		recent[i].start = start
		a.settled = a.settled[:p.start]
	}
	a.agreed = min(a.agreed, start)
	return append(events, remarkEvents(words)...)
}

// keep leaves the words so far in the answer, whatever follows them.
func (a *answerText) keep() {
	a.kept = len(a.passages)
	a.followed = false
}

// unloggedRemark returns the events for as much of a marked remark as has come since the last such events.
func (a *answerText) unloggedRemark() []event.Body {
	owed := a.owedOfRemark()
	if owed <= 0 {
		return nil
	}
	shown := append(slices.Clip(a.passages[len(a.passages)-1].words), a.shownOpen()...)
	a.unlogged -= owed
	return append(a.changes(), remarkEvents(string(shown[len(shown)-owed:]))...)
}

// owedOfRemark counts the bytes of a marked remark that can be shown, and that the log has yet to get.
func (a *answerText) owedOfRemark() int {
	if !a.marked {
		return a.unlogged
	}
	return a.unlogged + len(a.shownOpen())
}

func remarkEvents(words string) (events []event.Body) {
	for _, piece := range pieces([]byte(strings.TrimSpace(words))) {
		events = append(events, event.Remark{Text: piece})
	}
	return events
}

// restoreLastWords is for an agent that has finished speaking. If it said nothing after a remark, that remark joins
// the answer.
func (a *answerText) restoreLastWords() {
	end := len(a.settled)
	for i, p := range slices.Backward(a.passages) {
		if strings.TrimSpace(string(a.settled[p.start:end])) != "" {
			return
		}
		end = p.start
		words := strings.TrimSpace(string(p.words))
		if words == "" {
			continue
		}
		a.retract(len(a.passages) - i)
		a.begin(false)
		a.add(words)
		a.keep()
		return
	}
}
