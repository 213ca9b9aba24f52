package notes

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/note"
	"parley/internal/pipeline/repolist"
)

// NewID returns an id that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

const sayMembersOnly = "only the team's own members write the notes that others' threads follow"

// MayWrite says why the message's sender cannot add, change or remove a note in the thread, or is nil.
func (t Thread) MayWrite(ctx context.Context) error {
	m := t.message
	switch author := m.Author(); {
	case author.Bot, author.ID == chat.Platform.ID:
		return note.ErrNoPerson
	case m.ForSomeAgents:
		return note.ErrSomeAgents
	case m.Work.Fork:
		return note.Refusal("this pull request comes from a fork, so no note is written from it")
	case m.Place.LookUpFailed():
		return note.Refusal("Parley could not find out who reads this channel, so try again in a moment")
	}
	return t.needsInsider(ctx, sayMembersOnly)
}

// Draft makes a note by the message's sender, of text that note.Clean gave. With no repository's URL it belongs to the
// thread's own place: the person in a DM, the repository on a forge, and else the channel.
func (t Thread) Draft(ctx context.Context, text, url string, source note.Source) (note.Note, error) {
	if err := t.MayWrite(ctx); err != nil {
		return note.Note{}, err
	}
	n := t.signed(note.Note{ID: NewID(), Kind: note.Channel, Text: text, Source: source})
	subject := t.message.Work.URL
	switch {
	case t.Forge && url != "" && !repolist.Same(url, subject):
		return n, note.Refusal("a note that is written here is for this repository alone")
	case t.Forge:
		return ForRepository(n, subject), nil
	case t.Channel == "" && t.Private:
		return n, note.Refusal("this run is private and in no channel, so no other thread could read its note")
	case url != "":
		return ForRepository(n, url), nil
	case t.Direct:
		n.Kind = note.Personal
	case t.Channel == "":
		return n, note.Refusal("this conversation is in no channel, so its notes can only be a repository's")
	}
	return n, nil
}

// Redraft gives a note a new text by the message's sender. That text too must not reach more people than read it here,
// so the note is changed only in a place like the one that it came from, and gets that place's present audience.
func (t Thread) Redraft(ctx context.Context, n note.Note, text string) (note.Note, error) {
	if err := t.MayWrite(ctx); err != nil {
		return n, err
	}
	sameChannel := n.From.SameChannel(t.Place) && n.From.Thread == t.Thread
	bothTheTeams := n.Kind == note.Repository && n.Audience() == note.Team && !t.Private && !t.Direct && !t.Forge
	if !sameChannel && !bothTheTeams && !n.From.Direct {
		return n, note.Refusal("that note has other readers than this thread, " +
			"so change it where it was written, or in the console")
	}
	n.Text, n.Source = text, note.Command
	return t.signed(n), nil
}

func (t Thread) signed(n note.Note) note.Note {
	n.Author, n.Identity = t.message.Sender, t.speaker()
	n.From, n.Conversation, n.WrittenAt = t.Place, t.conversation.ID, time.Now()
	return n
}

// ForRepository makes a note a repository's.
func ForRepository(n note.Note, url string) note.Note {
	n.Kind, n.URL, n.Name = note.Repository, url, repolist.Name(url)
	return n
}
