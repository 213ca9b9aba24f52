package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Fits implements surface.Surface. GitHub takes 65,536 characters, and each mark that is defused grows.
func (*App) Fits(body string) bool { return len(body) <= 55_000 && len(surface.Quiet(body)) <= 55_000 }

type comment struct {
	Body string `json:"body"`
}

func tag(key string) string { return "\n\n<!-- parley:" + surface.Digest(key) + " -->" }

// Post implements surface.Surface.
func (a *App) Post(ctx context.Context, to chat.Address, key string, v chat.View) (chat.MessageID, error) {
	at := viaOf(to)
	body := surface.JSON(comment{surface.Comment(v) + tag(key)})
	if at.Root != 0 {
		r, err := a.in(ctx, at.Repo, http.MethodPost, fmt.Sprintf("/pulls/%d/comments/%d/replies", at.Number, at.Root), body)
		// A review thread that is gone is answered on the timeline.
		if r.Status != http.StatusNotFound {
			return chat.MessageID(reviewComment + r.Get("id").Raw), err
		}
	}
	r, err := a.in(ctx, at.Repo, http.MethodPost, fmt.Sprintf("/issues/%d/comments", at.Number), body)
	return chat.MessageID(issueComment + r.Get("id").Raw), err
}

// pathOf is a message's place in the API. A review has none, so its pull request stands in.
func pathOf(at via, id chat.MessageID) string {
	if number, ok := strings.CutPrefix(string(id), issueComment); ok {
		return "/issues/comments/" + number
	}
	if number, ok := strings.CutPrefix(string(id), reviewComment); ok {
		return "/pulls/comments/" + number
	}
	return fmt.Sprint("/issues/", at.Number)
}

// Edit implements surface.Editor.
func (a *App) Edit(ctx context.Context, in chat.Address, id chat.MessageID, v chat.View) error {
	_, err := a.in(ctx, viaOf(in).Repo, http.MethodPatch, pathOf(viaOf(in), id), surface.JSON(comment{surface.Comment(v)}))
	return err
}

// SetStatus implements surface.StatusIndicator, with a reaction.
func (a *App) SetStatus(ctx context.Context, m chat.Inbound, activity string) error {
	at := viaOf(m.Address)
	reaction, up := a.reactions.Load(m.ID)
	if !up {
		// Adding a reaction also finds the one that a crash left behind.
		path := pathOf(at, m.ID) + "/reactions"
		r, err := a.in(ctx, at.Repo, http.MethodPost, path, []byte(`{"content":"eyes"}`))
		if err != nil {
			return err
		}
		reaction = path + "/" + r.Get("id").Raw
		a.reactions.Store(m.ID, reaction)
	}
	if activity != "" {
		return nil
	}
	a.reactions.Delete(m.ID)
	_, err := a.in(ctx, at.Repo, http.MethodDelete, reaction.(string), nil)
	return err
}

// each reads a thread's comments that have changed since a time.
func (a *App) each(ctx context.Context, at via, since time.Time, f func(prefix string, item gjson.Result)) error {
	lists := map[string]string{issueComment: "/issues/%d/comments"}
	if at.Pull {
		lists[reviewComment] = "/pulls/%d/comments"
		lists[review] = "/pulls/%d/reviews"
	}
	query := "?since=" + time.Unix(max(since.Unix(), 0), 0).UTC().Format(time.RFC3339)
	for prefix, path := range lists {
		all, err := a.list(ctx, at.Repo, fmt.Sprintf(path, at.Number)+query)
		if err != nil {
			return err
		}
		for _, item := range all {
			f(prefix, item)
		}
	}
	return nil
}

// Find implements surface.Finder.
func (a *App) Find(ctx context.Context, in chat.Address, key string, since time.Time) (id chat.MessageID, _ error) {
	slug, err := a.self(ctx)
	if err != nil {
		return "", err
	}
	err = a.each(ctx, viaOf(in), since.Add(-5*time.Minute), func(prefix string, item gjson.Result) {
		// Anyone can copy a tag.
		if person(item.Get("user")).ID == appID(slug) && strings.HasSuffix(item.Get("body").Str, tag(key)) {
			id = chat.MessageID(prefix + item.Get("id").Raw)
		}
	})
	return id, err
}

// History implements surface.HistoryReader.
func (a *App) History(ctx context.Context, in chat.Address, after time.Time) (all []chat.Inbound, _ error) {
	at := viaOf(in)
	slug, err := a.self(ctx)
	if err != nil {
		return nil, err
	}
	add := func(prefix string, item gjson.Result) {
		m := read(chat.Inbound{Address: in, Kind: chat.Post}, slug, prefix, item)
		m.Text = strings.TrimSpace(m.About + "\n\n" + m.Text)
		// Times are whole seconds, so a post in the same second as after may be new.
		if m.Text != "" && !m.SentAt.Before(after) && !m.SentAt.IsZero() {
			all = append(all, m)
		}
	}
	// A pull request has another id as an issue than the one that it was delivered with.
	collection := "/issues/"
	if at.Pull {
		collection = "/pulls/"
	}
	root, err := a.in(ctx, at.Repo, http.MethodGet, fmt.Sprint(collection, at.Number), nil)
	if err != nil {
		return nil, err
	}
	add(opening, root.Result)
	err = a.each(ctx, at, after, add)
	slices.SortStableFunc(all, func(a, b chat.Inbound) int { return a.SentAt.Compare(b.SentAt) })
	return all, err
}

// Person implements surface.Directory. A member is someone who can write to the repository.
func (a *App) Person(ctx context.Context, in chat.Address, who chat.Person) (_ chat.Person, err error) {
	if slug, ok := strings.CutPrefix(string(who.ID), "app/"); ok || who.Name == "" {
		return chat.Person{ID: who.ID, Name: cmp.Or(who.Name, slug), Bot: ok}, nil
	}
	repo := viaOf(in).Repo
	who.Member, err = a.writers.Get(repo+" "+string(who.ID), 5*time.Minute, func() (bool, error) {
		r, err := a.in(ctx, repo, http.MethodGet, "/collaborators/"+url.PathEscape(who.Name)+"/permission", nil)
		if r.Status == http.StatusNotFound {
			return false, nil
		}
		// A login can pass to someone else.
		writes := slices.Contains([]string{"write", "admin"}, r.Get("permission").Str)
		return writes && r.Get("user.id").Raw == string(who.ID), err
	})
	return who, err
}

// Complete implements surface.Completer. A comment on a pull request's timeline does not say where its head is.
func (a *App) Complete(ctx context.Context, m *chat.Inbound) error {
	at := viaOf(m.Address)
	if !at.Pull || m.Work.Commit != "" {
		return nil
	}
	r, err := a.in(ctx, at.Repo, http.MethodGet, fmt.Sprint("/pulls/", at.Number), nil)
	if err != nil {
		return err
	}
	readHead(&m.Work, r.Result)
	return nil
}

// Paths implements surface.Completer.
func (a *App) Paths(ctx context.Context, o chat.Occurrence) (paths []string, _ error) {
	at := viaOf(o.Post.Address)
	if !at.Pull {
		return o.Paths, nil
	}
	files, err := a.list(ctx, at.Repo, fmt.Sprintf("/pulls/%d/files?", at.Number))
	for _, f := range files {
		paths = append(paths, f.Get("filename").Str)
	}
	return paths, err
}

var anchor = regexp.MustCompile(
	`/(?:issues|pull)/\d+[^#]*#((?:issuecomment-|discussion_r|pullrequestreview-|issue-)\d+)$`)

// ParseLink implements surface.Linker.
func (*App) ParseLink(link string) (channel string, id chat.MessageID, ok bool) {
	m := anchor.FindStringSubmatch(link)
	if m == nil {
		return "", "", false
	}
	return "", chat.MessageID(m[1]), true
}

// Link implements surface.Linker. GitHub leads on from an issue's address to a pull request's.
func (a *App) Link(_ chat.Thread, place string) string {
	return a.URL + "/" + strings.Replace(place, "#", "/issues/", 1)
}
