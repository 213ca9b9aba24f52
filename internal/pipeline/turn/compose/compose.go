// Package compose writes a turn's prompt from a list of sources. Package prompt has the wording and the fences.
//
// To give the agent something new, write a source in a file of its own and add it to `sources`.
package compose

import (
	"context"
	"log/slog"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/fault"
	"parley/internal/domain/recipe"
	"parley/internal/gateway/git"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/files"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/chatread"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turnspec"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/workspace"
)

// source adds one kind of thing to the prompt, or nothing. An error from add fails the turn.
type source struct {
	add func(ctx context.Context, t Turn, d *Draft) error
	// widest is the widest audience that may learn what the source adds, since the agent can repeat anything in its
	// prompt. The source is skipped in a thread with more readers. If it is left out, the source serves DMs only.
	widest audience.Scope
	// tense is past if what the source adds depends on what the agent remembers.
	tense tense
}

type tense int

const (
	present tense = iota
	past
)

// sources are in the order in which the agent reads them: the past, the surroundings, and then what it is asked.
// Every thread may have those that come from the thread itself, or from its speaker or its settings.
// Each link and each note is put to the audience by itself.
var sources = []source{
	{earlierTurns, audience.World, past},
	{privateTurns, audience.World, past},
	{deletedMessages, audience.World, past},
	{unconnectedServers, audience.World, present},
	{repositories, audience.World, present},
	{repoPatterns, audience.Team, present},
	{services, audience.World, present},
	{terminals, audience.World, present},
	{troubles, audience.World, present},
	{threadContext, audience.World, past},
	{sideThreads, audience.Team, past},
	{scheduledResults, audience.World, past},
	{movedBranches, audience.World, present},
	{subject, audience.World, present},
	{links, audience.World, present},
	{savedNotes, audience.World, present},
	{channelIntent, audience.World, present},
	{family, audience.World, present},
	{messages, audience.World, present},
	{omissions, audience.World, present},
	{attachments, audience.World, present},
}

// Turn is all that a source can read.
type Turn struct {
	Spec turnspec.Spec
	// Repos are those of the spec's repositories that the turn still has.
	Repos []git.Repo
	// FirstSeq is the turn's first event.
	FirstSeq int64
	// Memory is the conversation's row as it stands after the working tree was opened.
	Memory store.Conversation
	// Cold is true if this turn started the agent. Remembers is true if the agent holds the earlier turns.
	Cold, Remembers bool
	// Interrupts is true if one of the messages interrupted the turn before.
	Interrupts bool
	// Troubles are what has just gone wrong in preparing the workspace.
	Troubles []prompt.Trouble
	// Services are those that are to run beside the agent.
	Services []recipe.Service
	// AtTerminal has the people whose terminals are open.
	AtTerminal []chat.Person
	// FollowBranches brings the working tree to what people have pushed, and says so in the prompt.
	FollowBranches func(context.Context, *prompt.Builder) error
	// FetchBranch brings a checkout's copy of a remote branch up to date, and reports whether it could.
	FetchBranch func(ctx context.Context, repo git.Repo, branch string) bool
	// IsThreadLink reports whether a link is to a message on any of the agent's surfaces. Items reads links to forges.
	IsThreadLink func(link string) bool
	Items        ItemReader

	Store     *store.Store
	Accounts  account.Registry
	Files     *files.Manager
	Workspace workspace.Workspace
	// Journal takes notices for the thread.
	Journal *journal.Journal
	Masker  *secret.Masker
	Log     *slog.Logger
}

func (t Turn) chat() chatread.Reader {
	return chatread.Reader{Spec: t.Spec, Store: t.Store.Queries, Accounts: t.Accounts, Masker: t.Masker}
}

// Draft is the prompt so far.
type Draft struct {
	turn Turn
	// parts has what each source has added, and text what the running one is adding.
	parts  []part
	text   prompt.Builder
	images []runtime.Image
	// unheard is nil until unheardMessages has been called.
	unheard []chat.Inbound
	// contextFiles are the speaker's own, from posts that were not addressed to the agent. othersFiles are the rest.
	contextFiles, othersFiles []chat.File
	// placed has the refs of the files that the turn has been given or refused.
	placed []string
	// threadFiles are those of an issue or a pull request, and seen is what the agent has of its posts.
	threadFiles threadFiles
	seen        digests
	// readUpTo is how far into the thread the prompt goes, or zero if it holds no more than before.
	readUpTo store.Time
	// toldOfLoss is true if the prompt says which turns the working tree has lost.
	toldOfLoss bool
	notes      threadNotes
	// lastCause is why the last turn that the prompt recalls failed, if it did.
	lastCause fault.Cause
}

type part struct {
	text  string
	tense tense
}

// Write runs every source that the thread's audience allows.
func Write(ctx context.Context, t Turn) (*Draft, error) { return write(ctx, t, sources) }

func write(ctx context.Context, t Turn, from []source) (*Draft, error) {
	d := &Draft{turn: t}
	for _, s := range from {
		if t.Spec.Audience.Thread() > s.widest {
			continue
		}
		if err := s.add(ctx, t, d); err != nil {
			return nil, err
		}
		d.endPart(s.tense)
	}
	return d, nil
}

func (d *Draft) endPart(of tense) {
	if text := d.text.String(); text != "" {
		d.parts = append(d.parts, part{text, of})
	}
	d.text = prompt.Builder{}
}

// Prompt is what the agent is given.
func (d *Draft) Prompt() runtime.Prompt {
	var texts []string
	for _, p := range d.parts {
		texts = append(texts, p.text)
	}
	return runtime.Prompt{Text: strings.Join(texts, "\n"), Images: d.images}
}

// MarkTold stores what the agent has now been told, so that no later prompt repeats it. It is to be called only once
// the prompt has reached the model.
func (d *Draft) MarkTold(ctx context.Context, tx store.Owned) error {
	if err := d.markNotesTold(ctx, tx); err != nil {
		return err
	}
	if !d.readUpTo.IsZero() {
		if err := tx.SetRead(ctx, tx.ID, d.readUpTo); err != nil {
			return err
		}
	}
	if d.toldOfLoss {
		return tx.ClearLost(ctx, tx.ID)
	}
	return nil
}
