package command

import (
	"fmt"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/diff"
	"parley/internal/domain/markdown"
	"parley/internal/pipeline/changes"
	"parley/internal/store"
)

// maxPostedDiff is how much of the patch a thread gets, and maxPostedNames how many of the other files are named.
const (
	maxPostedDiff  = 8 << 10
	maxPostedNames = 30
)

var showDiff = command{
	name:      "diff",
	does:      "what this conversation has changed",
	showsWork: true,
	run:       runDiff,
}

func runDiff(r running) (Result, error) {
	switch {
	case r.Begin == nil:
		return say("!diff needs a thread. Send it there as a message.")
	case r.Message.Public:
		return say("People from outside can read this thread, so the changes are not posted here. The console has them.")
	}
	newest, err := r.tx.NewestChanges(r.ctx, r.Conversation.ID)
	if store.NotFound(err) {
		return say("Nothing has changed.")
	}
	if err != nil {
		return Result{}, err
	}
	if newest.Whole == "" {
		again := Result{Say: "The changes are still being worked out. Send !diff again in a moment."}
		return again, r.tx.AddJob(r.ctx, changes.Job{Conversation: r.Conversation.ID}, nil)
	}
	set, err := changes.Decode(newest.Whole)
	if err != nil {
		return Result{}, err
	}
	if len(set.Files) == 0 {
		return say("Nothing has changed.")
	}
	text, whole := describeChanges(set)
	if !whole {
		text += fmt.Sprintf("\n`parley diff %s` prints the rest.", r.Conversation.ID)
	}
	if page := r.page(changes.Path(r.Conversation.ID, "")); page != "" {
		text += "\n[Review the changes](" + page + ")"
	}
	return Result{Say: text, Markdown: true}, nil
}

// describeChanges has the patches of the files that fit, and names the others.
func describeChanges(set diff.Set) (text string, whole bool) {
	var patch strings.Builder
	var others []string
	for _, f := range set.Files {
		if part := f.Patch(); !f.LeftOut && patch.Len()+len(part) <= maxPostedDiff {
			patch.WriteString(part)
		} else {
			others = append(others, fmt.Sprintf("%s +%d −%d\n", chat.Clip(diff.Shown(f.Path), 200), f.Added, f.Removed))
		}
	}
	text = set.Stat().String() + "\n"
	if patch.Len() > 0 {
		text += markdown.Fenced("diff", patch.String())
	}
	if len(others) > 0 {
		names := strings.Join(others[:min(len(others), maxPostedNames)], "")
		text += fmt.Sprintf("%d not shown, such as:\n", len(others)) + markdown.Fenced("", names)
	}
	return text, len(others) == 0 && !set.Cut
}

// page is the address of a page of the console. It is empty without `public_url`, and where outsiders read.
func (r running) page(path string) string {
	if r.publicURL == "" || r.Message.Public {
		return ""
	}
	return r.publicURL + path
}
