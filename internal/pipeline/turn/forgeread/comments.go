package forgeread

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/pipeline/forgetext"
	"parley/internal/surface"
)

const sayHidden = "Comments by people whom you do not answer are left out."

// Comments gives an item's description and then its timeline, each comment whole.
func (r Reader) Comments(ctx context.Context, issue forge.Issue, from string) (Piece, error) {
	description := only(issue).written(func(context.Context, forge.Issue) string {
		return r.heading(issue) + "\n" + r.description(issue) + "\n"
	})
	w := commentWriter{Reader: r}
	p, err := piece(ctx, from, "", description, of(r.Item, r.Forge.Comments).written(w.whole))
	p.Notes = append(w.notes(), p.Notes...)
	return p, err
}

// Reviews gives a pull request's reviews and then the comments on its lines, each whole.
func (r Reader) Reviews(ctx context.Context, from string) (Piece, error) {
	w := commentWriter{Reader: r}
	reviews := of(r.Item, r.Forge.Reviews).written(w.whole)
	onLines := of(r.Item, r.Forge.LineComments).written(w.whole)
	p, err := piece(ctx, from, "There is no review to show.", reviews, onLines)
	p.Notes = append(w.notes(), p.Notes...)
	return p, err
}

// commentWriter writes out the comments that the agent may see.
type commentWriter struct {
	Reader
	hid bool
}

func (w *commentWriter) whole(ctx context.Context, c forge.Comment) string {
	if saysNothing(c) {
		return ""
	}
	if !w.Shows(ctx, c) {
		w.hid = true
		return ""
	}
	return forgetext.Comment(c, math.MaxInt, w.Masker) + "\n" + w.attachments(c.Files) + "\n"
}

func (w *commentWriter) notes() []string {
	if w.hid {
		return []string{sayHidden}
	}
	return nil
}

// saysNothing is true for a review that only carries comments on lines.
func saysNothing(c forge.Comment) bool {
	return c.Verdict == forge.Commented && strings.TrimSpace(c.Body) == ""
}

// heading names an item, on two lines.
func (r Reader) heading(issue forge.Issue) string {
	return r.itemLine(issue) + r.line(issue.Link) + "\n"
}

func (r Reader) itemLine(issue forge.Issue) string {
	kind := "Issue"
	if issue.IsPull {
		kind = "Pull request"
	}
	facts := []string{string(issue.State), "by " + r.name(issue.Author)}
	if !issue.UpdatedAt.IsZero() {
		facts = append(facts, "changed "+issue.UpdatedAt.UTC().Format("2006-01-02"))
	}
	if len(issue.Labels) > 0 {
		facts = append(facts, "labels: "+r.line(strings.Join(issue.Labels, ", ")))
	}
	return fmt.Sprintf("%s #%d (%s): %s\n", kind, issue.Number, strings.Join(facts, "; "), r.line(issue.Title))
}

func (r Reader) description(issue forge.Issue) string {
	body := forgetext.Quoted(r.Masker.MaskInput(issue.Body))
	if body == "" {
		return "It has no description.\n"
	}
	return "Description:\n" + body + "\n" + r.attachments(issue.Files)
}

// attachmentID is short, and holds nothing of a file's address.
func attachmentID(f chat.File) string { return surface.Digest(f.Ref)[:8] }

func (r Reader) attachments(files []chat.File) string {
	var out strings.Builder
	for _, f := range files {
		fmt.Fprintf(&out, "Attachment %s %s\n", attachmentID(f), forgetext.Name(f.Name, r.Masker))
	}
	return out.String()
}

// Attachment finds a file by its id, its name or its address, in a description or a comment that the agent may see.
func (r Reader) Attachment(ctx context.Context, issue forge.Issue, name string) (chat.File, error) {
	isIt := func(f chat.File) bool {
		return name != "" && (name == attachmentID(f) || name == f.Name || strings.HasSuffix(f.Ref, name))
	}
	files := issue.Files
	if !slices.ContainsFunc(files, isIt) {
		hasIt := func(c forge.Comment) bool { return slices.ContainsFunc(c.Files, isIt) && r.Shows(ctx, c) }
		c, err := r.find(ctx, issue.IsPull, hasIt)
		if err != nil {
			return chat.File{}, err
		}
		files = c.Files
	}
	i := slices.IndexFunc(files, isIt)
	if i < 0 {
		return chat.File{}, surface.Refusal("it has no such attachment; give the id that follows the word Attachment")
	}
	return files[i], nil
}

// Comment finds a comment or a review by its id or its link.
func (r Reader) Comment(ctx context.Context, issue forge.Issue, name string) (forge.Comment, error) {
	_, anchor, _ := strings.Cut(name, "#")
	c, err := r.find(ctx, issue.IsPull, func(c forge.Comment) bool {
		return c.ID == chat.MessageID(name) || c.Link == name || anchor != "" && strings.HasSuffix(c.Link, "#"+anchor)
	})
	if err == nil && c.ID == "" {
		return c, surface.Refusal("it has no such comment; give its id, or its link")
	}
	return c, err
}

// find gives the first comment that fits, or the zero one.
func (r Reader) find(ctx context.Context, isPull bool, fits func(forge.Comment) bool) (found forge.Comment, _ error) {
	lists := []pages[forge.Comment]{of(r.Item, r.Forge.Comments)}
	if isPull {
		lists = slices.Insert(lists, 0, of(r.Item, r.Forge.LineComments), of(r.Item, r.Forge.Reviews))
	}
	for _, comments := range lists {
		err := comments.each(ctx, func(c forge.Comment) bool {
			if fits(c) {
				found = c
			}
			return found.ID == ""
		})
		if err != nil || found.ID != "" {
			return found, err
		}
	}
	return found, nil
}
