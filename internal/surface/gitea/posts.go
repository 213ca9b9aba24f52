package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// post is anything that was written in a thread.
type post struct {
	forge.Comment
	// raw is the Markdown as it is stored.
	raw string
	// edited is known only of a comment, on the timeline or on a line.
	edited bool
	// review is the one that this is the text of, or that has the first comment of its review thread.
	review review
	// about is set for a post that is neither a comment nor a review.
	about string
}

var tag = regexp.MustCompile(`(?:^|\n\n)<!-- parley:[0-9a-f]+ -->\s*$`)

// tagOf gives the end of a post by any agent of any Parley, or else "".
func tagOf(raw string) string { return tag.FindString(chat.ClipStart(raw, 100)) }

func (a *App) newPost(t thread, id chat.MessageID, author *sdk.User, raw string) post {
	var p post
	p.ID = id
	p.Author = a.person(t.self, author)
	// The server marks no account as a bot, and two agents must not take each other for people.
	p.Author.Bot = p.Author.Bot || tagOf(raw) != ""
	p.Address = a.address(t.via())
	a.setText(t, &p, cut(raw, 0))
	return p
}

// setText sets all that is read from a post's Markdown.
func (a *App) setText(t thread, p *post, raw string) {
	p.raw = raw
	p.Body = strings.TrimSpace(body.Shown(raw))
	p.MentionsApp = t.self.MentionedIn(raw)
	p.Files = a.filesOf(t.repo, raw, nil)
}

// opening is the text that opens a thread.
func (a *App) opening(t thread) post {
	p := a.newPost(t, chat.MessageID(fmt.Sprint(openingPrefix, t.issue.ID)), t.issue.Poster, t.issue.Body)
	p.At = t.issue.Created
	p.Link = t.issue.HTMLURL
	p.Files = a.filesOf(t.repo, p.raw, t.issue.Assets)
	return p
}

func (a *App) comment(t thread, c sdk.Comment) post {
	p := a.newPost(t, commentID(c.ID), c.Poster, c.Body)
	p.At = c.Created
	p.Link = c.HTMLURL
	p.Files = a.filesOf(t.repo, p.raw, c.Attachments)
	p.edited = c.Updated.After(c.Created)
	return p
}

// eachComment reads the timeline's comments that have changed since a time. The server sends them all in one answer.
func (a *App) eachComment(ctx context.Context, t thread, since time.Time, take func(sdk.Comment) bool) error {
	_, err := each(ctx, a, t.repo.path("/issues/%d/comments?%s", t.issue.Index, sinceQuery(since)), take)
	return err
}

func sinceQuery(since time.Time) string {
	// The server takes no time before 1970, and its first second for none.
	at := time.Unix(max(since.Unix(), 1), 0)
	return url.Values{"since": {at.UTC().Format(time.RFC3339)}}.Encode()
}

// postsSince lists what others could first see at a time or after it, oldest first. Times are whole seconds.
func (a *App) postsSince(ctx context.Context, t thread, since time.Time) ([]post, error) {
	all := []post{a.opening(t)}
	err := a.eachComment(ctx, t, since, func(c sdk.Comment) bool {
		c.Body = cut(c.Body, len(all)-1)
		all = append(all, a.comment(t, c))
		if len(all) > maxItems {
			all = slices.Delete(all, 1, 2)
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	if t.isPull() {
		reviewed, err := a.inReviews(ctx, t)
		if err != nil {
			return nil, err
		}
		all = append(all, reviewed...)
	}
	all = slices.DeleteFunc(all, func(p post) bool { return p.At.Before(since.Truncate(time.Second)) })
	slices.SortStableFunc(all, olderFirst)
	return all, nil
}

func olderFirst(a, b post) int {
	return cmp.Or(a.At.Compare(b.At), cmp.Compare(commentNumber(a.ID), commentNumber(b.ID)))
}

// message adds a post to what the messages of its thread have in common.
func (a *App) message(t thread, m chat.Inbound, p post) chat.Inbound {
	m.Address = p.Address
	m.ID = p.ID
	m.Kind = chat.Post
	m.Sender = p.Author
	m.SentAt = p.At
	m.Root = strings.HasPrefix(string(p.ID), openingPrefix)
	m.About = cmp.Or(p.about, p.About())
	if m.Root {
		m.About = "Title: " + t.issue.Title
	}
	m.Files = p.Files
	t.self.Read(&m, p.raw)
	return m
}

// History implements surface.HistoryReader.
func (a *App) History(ctx context.Context, in chat.Address, after time.Time) (all []chat.Inbound, _ error) {
	t, err := a.threadAt(ctx, in)
	if err != nil {
		return nil, err
	}
	posts, err := a.postsSince(ctx, t, after)
	if err != nil {
		return nil, err
	}
	if err := a.applyEdits(ctx, t, posts); err != nil {
		return nil, err
	}
	if err := a.completeReviews(ctx, t, posts); err != nil {
		return nil, err
	}
	dismissals, err := a.dismissals(ctx, t, posts)
	if err != nil {
		return nil, err
	}
	posts = append(posts, dismissals...)
	slices.SortStableFunc(posts, olderFirst)
	for _, p := range posts {
		m := a.message(t, chat.Inbound{}, p)
		m.Text = strings.TrimSpace(m.About + "\n\n" + m.Text)
		if m.Text != "" || len(m.Files) > 0 {
			all = append(all, m)
		}
	}
	return all, nil
}

// Comments implements surface.Forge.
func (a *App) Comments(ctx context.Context, item forge.Item, page int) (found forge.Page[forge.Comment], _ error) {
	t, err := a.threadOf(ctx, item)
	if err != nil {
		return found, err
	}
	comments := newPager[sdk.Comment](a, page)
	err = a.eachComment(ctx, t, time.Time{}, comments.take)
	found.More = comments.More
	for _, c := range comments.Items {
		found.Items = append(found.Items, a.comment(t, c).Comment)
	}
	return found, surface.RefuseGone(err)
}

func commentsOf(posts forge.Page[post]) forge.Page[forge.Comment] {
	page := forge.Page[forge.Comment]{More: posts.More}
	for _, p := range posts.Items {
		page.Items = append(page.Items, p.Comment)
	}
	return page
}
