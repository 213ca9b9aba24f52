package chat

import (
	"slices"
	"time"
)

// View is one outgoing message, top to bottom. Only Label is always set.
// None of it but Pings may ping anyone, unfurl a link or load an image.
type View struct {
	// Label opens the message's own text and marks it as an agent's.
	Label string `json:"label,omitempty"`
	// Note is plain text about the work: the tools run and a clock.
	Note string `json:"note,omitempty"`
	// Progress stands under the note.
	Progress Progress `json:"progress,omitzero"`
	// Body is Markdown that the surface has said it fits.
	Body string `json:"body,omitempty"`
	// Remark is Parley's own plain text, such as how the turn ended. It may have several lines.
	Remark string `json:"remark,omitempty"`
	// Pings is the one person whom a post notifies, by a mention that opens its Remark. Such a view has only those two
	// and a Label, and is never edited.
	Pings Person `json:"pings,omitzero"`
	// Facts are rows of plain text, drawn with the surface's own structures. A view that has them has no Body.
	Facts [][]Fact `json:"facts,omitempty"`
	// Asks is set on a question or an approval, whose Remark comes before its Facts.
	Asks bool `json:"asks,omitempty"`
	// Live is set on an answer that is still being written, and Answers on one that is not.
	Live    bool `json:"live,omitempty"`
	Answers bool `json:"answers,omitempty"`
	// Fails is set on what says that a request was turned away or has failed.
	Fails bool `json:"fails,omitempty"`
	// Replies are for a surface that has no buttons, but can offer things to say.
	Replies []Reply `json:"replies,omitempty"`
	// Footer is one plain line of figures.
	Footer  string   `json:"footer,omitempty"`
	Buttons []Button `json:"buttons,omitempty"`
}

// Reply is a message that a person can send by picking its Label.
type Reply struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// Fact is a name with its value.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Warning stands beside the value, unless it is empty.
	Warning string `json:"warning,omitempty"`
}

// Same reports whether two views look alike.
func (v View) Same(w View) bool {
	return v.Label == w.Label && v.Note == w.Note && v.Body == w.Body && v.Remark == w.Remark && v.Footer == w.Footer &&
		v.Live == w.Live && v.Progress.Same(w.Progress) &&
		slices.Equal(v.Buttons, w.Buttons) && slices.EqualFunc(v.Facts, w.Facts, slices.Equal)
}

// MaxTrim is the most bytes that a view's Label, Note, Remark and Footer hold together.
// A surface leaves room for that much, and for MaxProgress, around a Body that fits. With no Body, a Remark may be as
// long as one.
const MaxTrim = 1000

// Limits is how a surface behaves, as data. The zero value suits a surface that takes one post per answer.
type Limits struct {
	// EditsPerMinute is what all of an app's threads may spend on edits. Zero means no limit.
	EditsPerMinute int
	// EditGap is the shortest time between two edits of an unfinished answer.
	EditGap time.Duration
	// Streams is how many streams an app may start in a minute, and how many it may stop.
	Streams int
	// AppendsPerMinute is what all of an app's streams may spend on growing, and StreamLasts how long a stream may stay
	// open.
	AppendsPerMinute int
	StreamLasts      time.Duration
	// StatusLasts is how long the status indicator shows before it must be set again. Zero means until it is cleared.
	StatusLasts time.Duration
	// StatusGap is the shortest time between two changes of the status indicator, if that is over a second.
	StatusGap time.Duration
	// PlainStatus is set where the status indicator looks the same for every activity.
	PlainStatus bool
	// NeedsMention is set where a reply never addresses an agent by itself.
	NeedsMention bool
	// Steers is set where a message joins a running turn by default, instead of interrupting it.
	Steers bool
	// SweepEvery, unless it is 0, is how often to catch up while listening. It is under the 5 minutes by which catch-ups
	// overlap.
	SweepEvery time.Duration
	// Whole is set where an answer is posted once, when it is finished.
	Whole bool
	// Pings is set where a View's Pings notifies that person.
	Pings bool
	// AwaitsReply is set where a message shows as pending until the app posts something, and nothing is private.
	AwaitsReply bool
	// InOrder is set where agents that are mentioned together answer one after another.
	InOrder bool
	// Forms is how people can decide things.
	Forms Forms
}

// Forms says how much of a form a surface draws.
type Forms int

const (
	// NoButtons leaves only commands.
	NoButtons Forms = iota
	// OneField has buttons, and forms of one text.
	OneField
	// AnyForm has every kind of field.
	AnyForm
	// OnCard has every kind of field on the message itself.
	OnCard
)
