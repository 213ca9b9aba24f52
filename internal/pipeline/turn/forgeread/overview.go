package forgeread

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// These share MaxPiece out among an overview's sections. The diff gets what the others leave.
const (
	roomForDescription = 4 << 10
	roomForChecks      = 3 << 10
	roomForReviews     = 2 << 10
	roomForThreads     = 5 << 10
	roomForComments    = 3 << 10
	roomForFileNames   = 3 << 10

	// maxNewest is how many of a list's comments an overview looks at, and maxComment how much of one it gives.
	maxNewest, maxComment = 20, 1800
)

// overview collects the sections of a pull request's overview.
type overview struct {
	commentWriter
	text  strings.Builder
	notes []string
}

// Overview gives what is needed to begin work on a pull request. For a small one, that is all of it.
func (r Reader) Overview(ctx context.Context, pull forge.PullRequest) (Piece, error) {
	o := &overview{commentWriter: commentWriter{Reader: r}}
	o.addDescription(pull)
	if err := o.addChecks(ctx, pull.Commit); err != nil {
		return Piece{}, err
	}
	for _, section := range []commentSection{
		{"Reviews", "reviews", roomForReviews, of(r.Item, r.Forge.Reviews)},
		{"Comments on lines, unresolved", "reviews", roomForThreads, of(r.Item, r.Forge.LineComments)},
		{"Comments", "comments", roomForComments, of(r.Item, r.Forge.Comments)},
	} {
		if err := o.addNewest(ctx, section); err != nil {
			return Piece{}, err
		}
	}
	if err := o.addFiles(ctx); err != nil {
		return Piece{}, err
	}
	return Piece{Text: o.text.String(), Notes: append(o.commentWriter.notes(), o.notes...)}, nil
}

func (o *overview) note(format string, values ...any) {
	if note := fmt.Sprintf(format, values...); !slices.Contains(o.notes, note) {
		o.notes = append(o.notes, note)
	}
}

func (o *overview) addDescription(pull forge.PullRequest) {
	o.text.WriteString(o.heading(pull.Issue))
	fmt.Fprintf(&o.text, "From %s at %s into %s.", o.line(pull.Head), o.line(pull.Commit), o.line(pull.Base))
	if pull.Fork {
		o.text.WriteString(" It comes from a fork.")
	}
	if pull.Draft {
		o.text.WriteString(" It is a draft.")
	}
	if pull.State == forge.Open && pull.Mergeable == forge.Conflicts {
		o.text.WriteString(" It conflicts with its base.")
	}
	description := o.description(pull.Issue)
	if len(description) > roomForDescription {
		description = chat.Clip(description, roomForDescription) + "\n"
		o.note(`The description is cut; part "comments" has it whole.`)
	}
	o.text.WriteString("\n\n" + description)
}

func (o *overview) addChecks(ctx context.Context, commit string) error {
	checks, err := o.checks(ctx, commit)
	if err != nil && surface.Classify(err).Final() {
		// An app may lack this one permission.
		o.text.WriteString("\nChecks cannot be read: " + o.line(err.Error()) + "\n")
		return nil
	}
	if err != nil {
		return err
	}
	text, next, _ := fill(ctx, cursor{}, roomForChecks, o.checkList(checks)) // the list calls no forge
	o.text.WriteString("\nChecks: " + Tally(checks) + "\n" + text)
	if next != nil {
		o.note(`Not all checks are listed; part "checks" with from "%s" has the rest.`, next)
	}
	if len(checks) > 0 && checks[0].State == forge.Failed {
		o.note(`Part "log" gives the end of a check's log.`)
	}
	return nil
}

// commentSection is one list of comments in an overview. part is the call that gives the whole list.
type commentSection struct {
	title, part string
	room        int
	comments    pages[forge.Comment]
}

// addNewest adds the newest comments of a list that are not resolved, the oldest of them first.
func (o *overview) addNewest(ctx context.Context, section commentSection) error {
	var newest []forge.Comment
	total := 0
	err := section.comments.each(ctx, func(c forge.Comment) bool {
		if !saysNothing(c) {
			total++
		}
		if !saysNothing(c) && !c.Resolved {
			newest = append(newest[max(len(newest)+1-maxNewest, 0):], c)
		}
		return true
	})
	if err != nil || total == 0 {
		return err
	}
	var text string
	dealtWith := 0
	for _, c := range slices.Backward(newest) {
		whole := o.whole(ctx, c)
		shown := whole
		if len(whole) > maxComment {
			shown = chat.Clip(whole, maxComment) + "\n\n"
		}
		if len(text)+len(shown) > section.room {
			break
		}
		text = shown + text
		if shown == whole {
			dealtWith++
		}
	}
	fmt.Fprintf(&o.text, "\n%s:\n%s", section.title, text)
	if dealtWith < total {
		const say = `Under "%s", %d of %d are cut or left out; part "%s" has them all.`
		o.note(say, section.title, total-dealtWith, total, section.part)
	}
	return nil
}

// addFiles adds the whole diff if there is room for it, and else the first files' names.
func (o *overview) addFiles(ctx context.Context) error {
	first, err := o.Forge.Files(ctx, o.Item, 1)
	if err != nil {
		return err
	}
	const title = "\nChanges:\n"
	o.text.WriteString(title)
	as := func(write func(forge.File) string) list {
		return only(first.Items...).written(func(_ context.Context, f forge.File) string { return write(f) })
	}
	diff, next, _ := fill(ctx, cursor{}, MaxPiece-o.text.Len(), as(o.fileDiff)) // these lists call no forge
	if next == nil && !first.More {
		o.text.WriteString(diff)
		o.note(sayNumbers)
		return nil
	}
	names, next, _ := fill(ctx, cursor{}, roomForFileNames, as(o.fileLine))
	o.text.WriteString(names)
	if next == nil && first.More {
		next = &cursor{page: 1}
	}
	if next != nil {
		o.note(`Not all files are listed; part "files" with from "%s" has the rest.`, next)
	}
	o.note(`Part "diff" gives the changes: all of them, or with name those to one file or folder.`)
	return nil
}
