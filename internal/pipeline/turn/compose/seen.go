package compose

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/prompt"
	"parley/internal/store"
	"parley/internal/surface"
	"parley/internal/workspace/sandbox"
)

const (
	// seenFile is in the home folder, so that it goes back with the agent's memory, as on !undo.
	seenFile    = ".parley/seen-posts.json"
	maxSeenFile = 1 << 20
)

// digests says what an agent has been told of an issue or a pull request, by a digest of each post. A post's time
// cannot tell that: a review comment is dated from when it was drafted, times are whole seconds, and posts are edited.
type digests map[chat.MessageID]string

// seenRecord has the digests from before the last prompt and from after it, each by the conversation's ReadAt.
// ReadAt moves only once a prompt has reached the model, so it picks the right one.
type seenRecord map[int64]digests

func loadSeen(ctx context.Context, t Turn) digests {
	if !t.Remembers {
		return nil
	}
	// Without the record, the agent is given the posts again.
	content, _ := t.Workspace.Worker().Box.ReadFile(ctx, sandbox.Home, seenFile, maxSeenFile)
	var record seenRecord
	if json.Unmarshal(content, &record) != nil {
		return nil
	}
	return record[t.Memory.ReadAt.UnixMicro()]
}

// saveSeen returns the ReadAt under which after counts.
func saveSeen(ctx context.Context, t Turn, before, after digests) store.Time {
	readAt := store.Now()
	if !readAt.After(t.Memory.ReadAt.Time) {
		readAt = store.At(t.Memory.ReadAt.Add(time.Microsecond))
	}
	record := seenRecord{t.Memory.ReadAt.UnixMicro(): before, readAt.UnixMicro(): after}
	if err := t.Workspace.Worker().Box.WriteFile(ctx, sandbox.Home, seenFile, surface.JSON(record)); err != nil {
		t.Log.Warn("cannot record which posts the agent has seen", "err", err)
	}
	return readAt
}

// digestOf leaves out what a post refers to, since a push that moves a comment's lines is no edit of the comment.
func digestOf(words string, files []chat.File) string {
	return surface.Digest(fmt.Sprintln(len(files), chat.Clip(words, prompt.MaxPostBytes)))
}

// standing is what an agent has of a post.
type standing int

const (
	unseen standing = iota
	// edited is a post of which it has seen another text.
	edited
	seen
	// comesOtherwise is an answer of its own, or a message that is to have a turn of its own.
	comesOtherwise
)

// known is what an agent has of a thread in one way or another.
type known struct {
	read digests
	// asked has the messages that it has been given, or is given in this turn.
	asked     digests
	otherwise []chat.MessageID
}

func knownPosts(ctx context.Context, t Turn, read digests) (known, error) {
	k := known{read: read, asked: digests{}}
	answers, err := t.Store.AnswerPosts(ctx, t.Memory.ID)
	if err != nil {
		return k, err
	}
	inputs, err := t.Store.InputsSince(ctx, t.Memory.ID, t.Memory.FreshAt)
	if err != nil {
		return k, err
	}
	k.otherwise = slices.Concat(answers, inputs)
	said, err := t.Store.Said(ctx, t.Memory.ID)
	if err != nil {
		return k, err
	}
	for _, input := range t.Spec.Inputs {
		said = append(said, input.Message)
	}
	for _, m := range said {
		if slices.Contains(inputs, m.V.ID) {
			k.asked[m.V.ID] = digestOf(strings.TrimSpace(m.V.Text), m.V.Files)
		}
	}
	return k, nil
}

func (k known) standingOf(id chat.MessageID, digest string) standing {
	had, has := k.read[id]
	if !has {
		had, has = k.asked[id]
	}
	switch {
	case has && had == digest:
		return seen
	case has:
		return edited
	case slices.Contains(k.otherwise, id):
		return comesOtherwise
	}
	return unseen
}
