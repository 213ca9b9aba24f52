package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
)

// maxDelivery is the most that GitHub sends.
const maxDelivery = 25 << 20

// via is where an answer goes. Root is the review thread, if it is in one.
type via struct {
	Repo   string `json:"repo"`
	Number int64  `json:"number"`
	Pull   bool   `json:"pull,omitempty"`
	Root   int64  `json:"root,omitempty"`
}

func viaOf(a chat.Address) (v via) {
	_ = json.Unmarshal([]byte(a.Via), &v) // this adapter wrote it
	return v
}

// A message's id is the anchor in its link, which also says what kind it is.
const (
	issueComment  = "issuecomment-"
	reviewComment = "discussion_r"
	review        = "pullrequestreview-"
	opening       = "issue-"
)

var repoName = regexp.MustCompile(`^[\w-][\w.-]*/\.*[\w-][\w.-]*$`)

// Handler implements surface.Webhook.
func (a *App) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signature := strings.TrimPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
		body := surface.SignedBody(w, r, maxDelivery, a.WebhookSecret, signature)
		if body == nil {
			return
		}
		a.hook.Deliver(w, a.env.Log, func(sink surface.Sink) error {
			return a.take(r.Context(), sink, r.Header.Get("X-GitHub-Event"), gjson.ParseBytes(body))
		})
	})
}

func (a *App) take(ctx context.Context, sink surface.Sink, event string, p gjson.Result) error {
	slug, err := a.self(ctx)
	if err != nil {
		return err
	}
	if !repoName.MatchString(p.Get("repository.full_name").Str) {
		return nil
	}
	owner := userOf(p.Get("repository.owner"))
	served, err := a.serves(ctx, owner)
	if err != nil {
		return err
	}
	if !served {
		// The delivery is acknowledged, or each sweep would ask for it again.
		a.env.Log.Warn("ignored a delivery", "err", notServed(owner))
		return nil
	}
	m := a.place(p)
	action := p.Get("action").Str
	prefix, item := opening, p.Get("[issue,pull_request].0")
	switch event {
	case "issue_comment":
		prefix, item = issueComment, p.Get("comment")
	case "pull_request_review_comment":
		prefix, item = reviewComment, p.Get("comment")
	case "pull_request_review":
		prefix, item = review, p.Get("review")
	case "issues", "pull_request":
		if err := sink.Happened(ctx, a.occurrence(event, p, m)); err != nil {
			return err
		}
		if action != "opened" {
			return nil
		}
	case "push":
		return sink.Happened(ctx, a.pushed(p, m))
	default:
		return nil
	}
	if !item.Get("id").Exists() {
		return nil
	}
	m = read(m, slug, prefix, item)
	if !slices.Contains([]string{"created", "submitted", "opened"}, action) {
		// Someone other than its author may have made an edit.
		m.Kind = chat.Change
		m.ID += "/" + chat.MessageID(surface.Digest(p.Raw))
		m.Text = ""
		m.About = ""
		m.Mentions = nil
	}
	if at := item.Get("updated_at").Time(); prefix == reviewComment && at.After(m.SentAt) {
		// The comment was drafted with its review, and is sent only now.
		m.SentAt = at
	}
	m.Late = time.Since(m.SentAt) > time.Minute
	return sink.Receive(ctx, m)
}

// place reads what every message of a delivery has in common.
func (a *App) place(p gjson.Result) chat.Inbound {
	repo := p.Get("repository.full_name").Str
	subject := p.Get("[issue,pull_request].0")
	isPull := p.Get("pull_request").Exists() || subject.Get("pull_request").Exists()
	to := via{Repo: repo, Number: subject.Get("number").Int(), Pull: isPull}
	thread := chat.Thread{Surface: Name, Channel: p.Get("repository.id").Raw, ID: fmt.Sprint(to.Number)}
	m := chat.Inbound{
		Address: chat.Address{Thread: thread, Via: string(surface.JSON(to))},
		Kind:    chat.Post,
		Sender:  person(p.Get("sender")),
		Public:  !p.Get("repository.private").Bool(),
		Place:   chat.Place{Name: fmt.Sprint(repo, "#", to.Number)},
		Work:    chat.Work{URL: a.URL + "/" + repo + ".git"},
	}
	// An internal repository is open to its whole enterprise, as a public channel is to its workspace.
	// A repository that does not say what it is gets both a public one's guards and a private one's privacy.
	saysPublic := p.Get("repository.private").Type == gjson.False
	m.Place.Private = !saysPublic && p.Get("repository.visibility").Str != "internal"
	if pull := p.Get("pull_request"); pull.Exists() {
		readHead(&m.Work, pull)
	}
	return m
}

func readHead(w *chat.Work, pull gjson.Result) {
	w.Ref = "refs/pull/" + pull.Get("number").Raw + "/head"
	w.Commit = pull.Get("head.sha").Str
	w.Fork = !pull.Get("head.repo.id").Exists() || pull.Get("head.repo.id").Raw != pull.Get("base.repo.id").Raw
	if !w.Fork && pull.Get("state").Str == "open" {
		w.Branch = pull.Get("head.ref").Str
	}
}

func person(user gjson.Result) chat.Person {
	login := user.Get("login").Str
	if slug, bot := strings.CutSuffix(login, "[bot]"); bot || user.Get("type").Str == "Bot" {
		return chat.Person{ID: appID(slug), Name: login, Bot: true}
	}
	return chat.Person{ID: chat.PersonID(user.Get("id").Raw), Name: login}
}

// read adds a comment, a review, or the text that opens a thread.
func read(m chat.Inbound, slug, prefix string, item gjson.Result) chat.Inbound {
	m.ID = chat.MessageID(prefix + item.Get("id").Raw)
	m.Sender = person(item.Get("user"))
	m.Root = prefix == opening
	m.SentAt = item.Get("[submitted_at,created_at].0").Time()
	surface.ReadText(&m, shown(item), surface.AtName, func(mention string) ([]chat.PersonID, bool) {
		if strings.EqualFold(strings.TrimSuffix(mention[1:], "[bot]"), slug) {
			return []chat.PersonID{appID(slug)}, false
		}
		return nil, false
	})
	switch prefix {
	case opening:
		m.About = "Title: " + item.Get("title").Str
	case reviewComment:
		to := viaOf(m.Address)
		to.Root = item.Get("[in_reply_to_id,id].0").Int()
		m.Via = string(surface.JSON(to))
		hunk := chat.ClipStart(item.Get("diff_hunk").Str, 4000)
		m.About = fmt.Sprintf("It is a review comment on %s, line %s:\n%s", item.Get("path").Str, item.Get("line").Raw, hunk)
	}
	return m
}

var commentStart = regexp.MustCompile(`(<!--)`)

// shown is a body without its HTML comments, which people do not see on the page and so did not mean an agent to read.
func shown(item gjson.Result) string {
	text := strings.ReplaceAll(item.Get("body").Str, "\r\n", "\n")
	var hidden []markdown.Span
	end := 0
	lastClose := strings.LastIndex(text, "-->")
	for _, s := range markdown.Find(text, commentStart, true) {
		switch {
		case s.Start < end:
			continue
		case s.Start < lastClose:
			end = s.Start + strings.Index(text[s.Start:], "-->") + len("-->")
		case s.Start == 0 || text[s.Start-1] == '\n':
			end = len(text)
		default:
			continue
		}
		hidden = append(hidden, markdown.Span{Start: s.Start, End: end})
	}
	return markdown.Replace(text, hidden, func(string) string { return "" })
}
