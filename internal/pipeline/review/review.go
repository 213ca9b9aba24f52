// Package review posts a review on any forge, and loses none of its comments: one that cannot stand on its lines goes
// into the review's body.
package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
)

// maxBody is what every forge takes, with room for the label and for what keeps the text quiet.
const maxBody = 50_000

// Forge is the part of a forge that a review needs.
type Forge interface {
	PullRequest(ctx context.Context, pull forge.Item) (forge.PullRequest, error)
	Files(ctx context.Context, pull forge.Item, page int) (forge.Page[forge.File], error)
	Review(ctx context.Context, pull forge.Item, r forge.NewReview) (string, error)
}

// Posted is a review that stands on its pull request.
type Posted struct {
	Link string
	// InBody has the places of the comments that went into the body.
	InBody []forge.Lines
}

// Post makes one try, and fails as the forge does. With the same r.Key, a second try adds nothing. r's comments may be
// on any lines, and an empty r.Commit is the head.
func Post(ctx context.Context, host Forge, pull forge.Item, r forge.NewReview) (Posted, error) {
	now, err := host.PullRequest(ctx, pull)
	if err != nil {
		return Posted{}, err
	}
	if r.Commit == "" {
		r.Commit = now.Commit
	}
	// A forge gives only the head's diff, which says nothing of an earlier commit's lines.
	var shown shownLines
	if r.Commit == now.Commit {
		shown, err = readDiff(ctx, host, pull, r.Comments)
		if err != nil {
			return Posted{}, err
		}
	}
	posted, err := postWithin(ctx, host, pull, r, shown)
	hadLines := len(posted.InBody) < len(r.Comments)
	if err != nil && surface.Classify(err).Fault == surface.Refused && hadLines {
		// A forge refuses the whole review over one line, such as a line of a diff that it finds too large.
		return postWithin(ctx, host, pull, r, nil)
	}
	return posted, err
}

// postWithin posts a review, with those comments in its body that are outside a diff.
func postWithin(ctx context.Context, host Forge, pull forge.Item, r forge.NewReview, shown shownLines) (Posted, error) {
	var posted Posted
	var onLines []forge.NewComment
	body := []string{markdown.Closed(r.Text.Body)}
	for _, c := range r.Comments {
		c.Lines = inOrder(c.Lines)
		// A suggestion cannot replace lines that are gone.
		applies := c.Suggestion == nil || !c.Lines.Old
		if applies && shown.has(c.Lines) {
			// Such a comment is shown apart from the review's body, so it needs the label too.
			c.Body = strings.TrimLeft(r.Text.Label+"\n\n"+c.Body, "\n")
			onLines = append(onLines, c)
			continue
		}
		posted.InBody = append(posted.InBody, c.Lines)
		body = append(body, inBody(c))
	}
	r.Comments = onLines
	r.Text.Body = strings.TrimSpace(strings.Join(body, "\n\n"))
	if len(r.Text.Body) > maxBody {
		const why = "the review's text, with the %d comments that cannot stand on their lines, is over %d bytes"
		return posted, surface.Refusal(fmt.Sprintf(why, len(posted.InBody), maxBody))
	}
	link, err := host.Review(ctx, pull, r)
	posted.Link = link
	return posted, err
}

// inOrder mends a range that is given backwards, or by one end alone.
func inOrder(l forge.Lines) forge.Lines {
	first, last := min(l.First, l.Last), max(l.First, l.Last, 0)
	if first <= 0 {
		first = last
	}
	l.First, l.Last = first, last
	return l
}

// inBody writes a comment out under the name of its place.
func inBody(c forge.NewComment) string {
	c.Lines.Path = surface.Escape(chat.Visible(c.Lines.Path))
	parts := []string{"**" + c.Lines.String() + "**", markdown.Closed(strings.TrimSpace(c.Body))}
	switch {
	case c.Suggestion == nil:
	case *c.Suggestion == "":
		parts = append(parts, "Suggested: remove these lines.")
	default:
		parts = append(parts, "Suggested:", codeBlock(*c.Suggestion))
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(parts, "\n\n")
}

// codeBlock puts code in a fence that the code cannot close.
func codeBlock(code string) string {
	longest := 2
	for run := range strings.FieldsFuncSeq(code, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimSuffix(code, "\n") + "\n" + fence
}
