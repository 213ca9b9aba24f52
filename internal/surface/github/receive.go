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

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// maxDelivery is the most that GitHub sends.
const maxDelivery = 25 << 20

var repoName = regexp.MustCompile(`^[\w-][\w.-]*/\.*[\w-][\w.-]*$`)

// heeded are the events that Parley reads. Any other is acknowledged.
var heeded = []string{
	"issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment",
	"pull_request_review_thread", "check_run", "check_suite", "status", "push",
}

// Handler implements surface.Webhook.
func (a *App) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signature := strings.TrimPrefix(r.Header.Get(gh.SHA256SignatureHeader), "sha256=")
		payload := surface.SignedBody(w, r, maxDelivery, a.WebhookSecret, signature)
		if payload == nil {
			return
		}
		a.hook.Deliver(w, a.env.Log, func(sink surface.Sink) error {
			return a.take(r.Context(), sink, gh.WebHookType(r), payload)
		})
	})
}

// envelope is what every event has, with the few fields that go-github's events lack.
type envelope struct {
	Action     string   `json:"action"`
	Sender     *gh.User `json:"sender"`
	Repository struct {
		ID         int64    `json:"id"`
		FullName   string   `json:"full_name"`
		Owner      *gh.User `json:"owner"`
		Private    *bool    `json:"private"`
		Visibility string   `json:"visibility"`
	} `json:"repository"`
	Changes struct {
		// OldIssue is set when an issue is "opened" by being transferred from another repository.
		OldIssue *struct{} `json:"old_issue"`
		// Body is set when an edit has changed the text.
		Body *struct{} `json:"body"`
	} `json:"changes"`
}

// arrival is one delivery on its way to the sink.
type arrival struct {
	envelope
	app  *App
	sink surface.Sink
	// slug is the app's name, and key is the same for each delivery of the event.
	slug, key string
}

func (a *App) take(ctx context.Context, sink surface.Sink, name string, payload []byte) error {
	if !slices.Contains(heeded, name) {
		return nil
	}
	slug, err := a.self(ctx)
	if err != nil {
		return err
	}
	d := arrival{app: a, sink: sink, slug: slug, key: surface.Digest(string(payload))}
	if err := json.Unmarshal(payload, &d.envelope); err != nil {
		a.skip(name, err)
		return nil
	}
	if !repoName.MatchString(d.Repository.FullName) {
		return nil
	}
	served, err := a.serves(ctx, d.Repository.Owner)
	if err != nil {
		return err
	}
	if !served {
		// The delivery is acknowledged, or each sweep would ask for it again.
		a.env.Log.Warn("ignored a delivery", "err", notServed(d.Repository.Owner))
		return nil
	}
	event, err := gh.ParseWebHook(name, payload)
	if err != nil {
		a.skip(name, err)
		return nil
	}
	switch e := event.(type) {
	case *gh.IssuesEvent:
		return d.issue(ctx, e)
	case *gh.IssueCommentEvent:
		return d.receive(ctx, d.onIssue(e.Issue), commentPost(e.Comment))
	case *gh.PullRequestEvent:
		return d.pullRequest(ctx, e)
	case *gh.PullRequestReviewEvent:
		return d.receive(ctx, d.onPull(e.PullRequest), reviewPost(e.Review))
	case *gh.PullRequestReviewCommentEvent:
		if d.Action != "created" {
			return d.receive(ctx, d.onPull(e.PullRequest), linePost(e.Comment, time.Time{}))
		}
		// A comment that was drafted with its review is sent only now.
		return d.receive(ctx, d.onPull(e.PullRequest), linePost(e.Comment, e.Comment.GetUpdatedAt().Time))
	case *gh.PullRequestReviewThreadEvent:
		return d.changed(ctx, forge.Change{Number: int64(e.PullRequest.GetNumber())})
	case *gh.CheckRunEvent:
		return d.checkRun(ctx, e)
	case *gh.CheckSuiteEvent:
		return d.changed(ctx, forge.Change{Commit: e.CheckSuite.GetHeadSHA()})
	case *gh.StatusEvent:
		return d.status(ctx, e)
	case *gh.PushEvent:
		return d.push(ctx, e)
	}
	return nil
}

// skip logs a delivery that cannot be read. It is acknowledged, since a repeat would be no different.
func (a *App) skip(event string, why error) {
	a.env.Log.Error("skipped a delivery that is not in GitHub's form", "event", event, "err", why)
}

// changed tells of news in the delivery's repository.
func (d arrival) changed(ctx context.Context, c forge.Change) error {
	c.Repository = d.app.cloneURL(d.Repository.FullName)
	return d.sink.Changed(ctx, c)
}

func (d arrival) checkRun(ctx context.Context, e *gh.CheckRunEvent) error {
	if err := d.changed(ctx, forge.Change{Commit: e.CheckRun.GetHeadSHA()}); err != nil {
		return err
	}
	return d.checkRunEnded(ctx, e.CheckRun)
}

func (d arrival) status(ctx context.Context, e *gh.StatusEvent) error {
	if err := d.changed(ctx, forge.Change{Commit: e.GetSHA()}); err != nil {
		return err
	}
	return d.statusSet(ctx, e)
}

// inRepository is what every message of a delivery has in common. It is in no thread.
func (d arrival) inRepository() chat.Inbound {
	repo := d.Repository
	m := chat.Inbound{
		Address: addressOf(repo.ID, via{Repo: repo.FullName}),
		Kind:    chat.Post,
		Sender:  person(d.Sender),
		Public:  repo.Private == nil || !*repo.Private,
		Place:   chat.Place{Name: repo.FullName},
		Work:    chat.Work{URL: d.app.cloneURL(repo.FullName)},
	}
	m.Thread.ID = ""
	// An internal repository is open to its whole enterprise, as a public channel is to its workspace.
	// A repository that does not say what it is gets both a public one's guards and a private one's privacy.
	saysPublic := repo.Private != nil && !*repo.Private
	m.Place.Private = !saysPublic && repo.Visibility != "internal"
	return m
}

// inThread is inRepository for an issue or a pull request.
func (d arrival) inThread(number int, isPull bool) chat.Inbound {
	m := d.inRepository()
	m.Address = addressOf(d.Repository.ID, via{Repo: d.Repository.FullName, Number: int64(number), Pull: isPull})
	m.Place.Name = fmt.Sprint(d.Repository.FullName, "#", number)
	m.Work.Number = int64(number)
	return m
}

func (d arrival) onIssue(issue *gh.Issue) chat.Inbound {
	m := d.inThread(issue.GetNumber(), issue.GetPullRequestLinks() != nil)
	m.Work.Title = issue.GetTitle()
	return m
}

func (d arrival) onPull(pull *gh.PullRequest) chat.Inbound {
	m := d.inThread(pull.GetNumber(), true)
	readPull(&m.Work, pull)
	return m
}

// readPull says which pull request a message is about, and where its head is.
func readPull(w *chat.Work, pull *gh.PullRequest) {
	w.Number = int64(pull.GetNumber())
	w.Title = pull.GetTitle()
	w.Base = pull.GetBase().GetRef()
	w.Ref = fmt.Sprintf("refs/pull/%d/head", pull.GetNumber())
	w.Commit = pull.GetHead().GetSHA()
	w.Fork = isFork(pull)
	if !w.Fork && pull.GetState() == "open" {
		w.Branch = pull.GetHead().GetRef()
	}
}

// receive passes on a comment or a review, which on a pull request is news of it too.
func (d arrival) receive(ctx context.Context, in chat.Inbound, p post) error {
	if at := viaOf(in.Address); at.Pull {
		if err := d.changed(ctx, forge.Change{Number: at.Number}); err != nil {
			return err
		}
	}
	if d.Action == "created" || d.Action == "submitted" {
		return d.posted(ctx, in, p)
	}
	return d.revised(ctx, in, p)
}

// posted passes on a new post.
func (d arrival) posted(ctx context.Context, in chat.Inbound, p post) error {
	m, err := d.readPost(ctx, in, p)
	if err != nil {
		return err
	}
	return d.sink.Receive(ctx, m)
}

func (d arrival) readPost(ctx context.Context, in chat.Inbound, p post) (chat.Inbound, error) {
	m := d.app.read(in, d.slug, p)
	if !m.Sender.Bot {
		// A quote is left uncounted if its thread is gone. After any other failure the sweep brings the event again.
		err := mentionable(d.slug).ReadQuotes(ctx, &m, p.body, d.app)
		if err != nil && !surface.Classify(err).Final() {
			return m, err
		}
	}
	m.Late = time.Since(m.SentAt) > time.Minute
	return m, nil
}
