// Package surface is the contract between Parley and the places where people write.
// Each adapter lives in a folder below, and passes the suite in surfacetest.
package surface

import (
	"context"
	"io"
	"net/http"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
)

// Surface is one app's connection. Its methods may be called concurrently, also before Run.
// They make one attempt, within a time limit, and report failure as an *Error: retries and
// pacing belong to the caller.
type Surface interface {
	// Run receives messages until ctx ends, and reconnects by itself. It returns early
	// only for a fault that the owner must fix, such as a revoked token.
	Run(ctx context.Context, sink Sink) error
	// Post adds a message to a thread, tagged with a key that is unique to it.
	Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error)
	// Fits reports whether one message can hold this Markdown as its Body.
	Fits(markdown string) bool
	Limits() chat.Limits
}

// Sink takes what a surface receives. Its methods may be called concurrently.
type Sink interface {
	// Identify says who the app is. It comes before the first Receive.
	Identify(ctx context.Context, self Identity) error
	// Receive returns nil once each message is stored or known to be a duplicate. Only then may it be acknowledged.
	Receive(ctx context.Context, messages ...chat.Inbound) error
	// Happened is Receive for what a trigger may be waiting for.
	Happened(ctx context.Context, o chat.Occurrence) error
	// Changed is Receive for news of a repository's pull requests, whoever caused it.
	Changed(ctx context.Context, c forge.Change) error
	// Listening says that messages have begun, or ceased, to arrive. Each beginning starts a catch-up.
	// It does not block.
	Listening(on bool)

	// Slash runs a slash command, given as a "!" message with no thread, and returns its private reply.
	Slash(ctx context.Context, m chat.Inbound) chat.View
	// Click and Fill answer by the time that ctx ends.
	Click(ctx context.Context, c chat.Click) chat.Response
	Fill(ctx context.Context, s chat.Submission) chat.Response
	// Say labels a line by Parley.
	Say(text string) chat.View

	PersonalSink
	MoveSink
}

// Identity is who an app is on its surface.
type Identity struct {
	Workspace string
	// Self is the id that mentions the app and that signs its posts.
	Self chat.PersonID
}

// Editor can replace a message. Without it an answer is posted once, when it is whole.
type Editor interface {
	Edit(ctx context.Context, in chat.Address, id chat.MessageID, v chat.View) error
}

// Deleter can take back one of the app's own messages. One that is not there counts as deleted.
type Deleter interface {
	Delete(ctx context.Context, in chat.Address, id chat.MessageID) error
}

// Finder can tell whether a post landed. Without it a post whose response was lost is repeated.
type Finder interface {
	// Find returns the app's own post with this key, made no earlier than about since, or "" if there is none.
	Find(ctx context.Context, in chat.Address, key string, since time.Time) (chat.MessageID, error)
}

// StatusIndicator shows that the agent is working.
type StatusIndicator interface {
	// SetStatus shows an activity, such as "is running a command". An empty activity clears the status.
	SetStatus(ctx context.Context, on chat.Inbound, activity string) error
}

// ProgressIndicator is a StatusIndicator that stands in for the note, where an answer is posted only when it is whole.
type ProgressIndicator interface {
	// SetRemark is SetStatus, with what the agent has last said of its work.
	SetRemark(ctx context.Context, on chat.Inbound, remark, activity string) error
	// AddStep shows a tool call in place of the status. It stays after the answer.
	AddStep(ctx context.Context, on chat.Inbound, step chat.Step) error
	// SetTodos replaces the agent's to-do list, which stays after the answer.
	SetTodos(ctx context.Context, on chat.Inbound, todos []chat.Todo) error
}

// LinkKeeper can show a link beside a thread, apart from its messages.
type LinkKeeper interface {
	KeepLink(ctx context.Context, in chat.Address, label, url string) error
}

// PrivateNotifier can tell one person something that nobody else sees.
type PrivateNotifier interface {
	// NotifyPrivately answers m privately: in place where that will show, else in a DM.
	NotifyPrivately(ctx context.Context, m chat.Inbound, v chat.View) error
}

// HistoryReader can read a thread.
type HistoryReader interface {
	// History returns the posts sent after the given time, oldest first, bots' and the app's own included.
	History(ctx context.Context, in chat.Address, after time.Time) ([]chat.Inbound, error)
}

// ChannelReader can read the channel that a thread is in.
type ChannelReader interface {
	// Recent returns the channel's newest top-level posts from before a time, at most limit, oldest first.
	Recent(ctx context.Context, around chat.Address, before time.Time, limit int) ([]chat.Inbound, error)
}

// SideReader is a HistoryReader whose threads can have others beside them, which the same people can read.
type SideReader interface {
	// Beside returns what is new in those threads after a time.
	Beside(ctx context.Context, in chat.Address, after time.Time) ([]Side, error)
}

// Side is a part of a thread that goes with another.
type Side struct {
	Channel string
	// About tells the agent what the thread is, such as "the channel that this huddle came from".
	About string
	// Posts has the oldest first.
	Posts []chat.Inbound
}

// LinkReader is a HistoryReader that can follow a pasted link to another of its threads.
type LinkReader interface {
	// IsLink reports whether an address has the form of a link to a message. It makes no call.
	IsLink(link string) bool
	// ReadLink returns the thread that a link leads to. It is Refused, in words for people and the same whether or not
	// the thread exists, unless the sender of m can read that thread now.
	ReadLink(ctx context.Context, m chat.Inbound, link string) (Linked, error)
}

// Linked is a thread that a link leads to.
type Linked struct {
	Address chat.Address
	// Place is private unless it is open to the team, and to any guests who read the thread that has the link.
	Place chat.Place
	// Posts are oldest first. They hold the one that the link names, which is Named.
	Posts []chat.Inbound
	Named chat.MessageID
}

// Directory fills in what a delivery leaves out, from a short-lived cache where it can.
// Without it, Inbound.Sender is taken as complete.
type Directory interface {
	Person(ctx context.Context, in chat.Address, who chat.Person) (chat.Person, error)
}

// ChannelDirectory describes channels. Without it, Inbound.Place is taken as complete.
type ChannelDirectory interface {
	Place(ctx context.Context, in chat.Thread) (chat.Place, error)
}

// BacklogReader can fetch what was sent while nothing was listening.
type BacklogReader interface {
	// CatchUp passes on the posts sent after since, in order within each thread and marked Late.
	// known lists the threads that have a conversation, most recently active first.
	// Unlike other methods it waits out rate limits, so it may take long.
	CatchUp(ctx context.Context, since time.Time, known []chat.Thread, receive func(chat.Inbound) error) error
}

// Detailer can fetch what an occurrence's delivery left out, once a trigger wants it.
type Detailer interface {
	// Detail returns the occurrence's Post with more in About, or else with the reason in Omitted.
	Detail(ctx context.Context, o chat.Occurrence) chat.Inbound
}

// Recaller is a BacklogReader that needs more than a thread's ids to read it.
type Recaller interface {
	// Recall comes before CatchUp, with the address of each known thread's newest message. It makes no call.
	Recall(chat.Address)
}

// Webhook receives over HTTP.
type Webhook interface {
	// Handler verifies each request itself. It is nil when the app is not set up to receive this way.
	Handler() http.Handler
}

// Linker understands the surface's links to messages.
type Linker interface {
	ParseLink(link string) (channel string, id chat.MessageID, ok bool)
	// Link is a thread's address for a browser, or "". place is its chat.Place's name.
	Link(t chat.Thread, place string) string
}

// Fetcher can download attachments.
type Fetcher interface {
	// Fetch writes the file's own content and nothing else, such as a sign-in page.
	// It returns the file's name, which the message may not have had.
	Fetch(ctx context.Context, f chat.File, to io.Writer) (name string, err error)
}

// Uploader can add a file to a thread, in two steps so that the second is safe to repeat.
type Uploader interface {
	Stage(ctx context.Context, name string, size int64, content io.Reader) (ref string, err error)
	Share(ctx context.Context, to chat.Address, ref string, v chat.View) error
}

// Attacher is an Uploader in one step, which is tagged like a post so that a Finder can find it.
type Attacher interface {
	Attach(ctx context.Context, to chat.Address, key, name string, content io.Reader, v chat.View) error
}

// Target is where a wake goes. One field is set, in any form that people use on the surface.
type Target struct{ Person, Channel, Thread string }

// Single reports whether exactly one field is set.
func (t Target) Single() bool {
	set := 0
	for _, field := range []string{t.Person, t.Channel, t.Thread} {
		if field != "" {
			set++
		}
	}
	return set == 1
}

// Locator can begin a thread.
type Locator interface {
	// Locate finds a target. The address has a thread's id only if the target is a thread.
	// Post to an address that has none begins a thread, whose id is the post's.
	Locate(ctx context.Context, t Target) (to chat.Address, direct bool, err error)
}
