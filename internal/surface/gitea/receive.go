package gitea

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

const (
	maxDelivery = 25 << 20
	// takeFor bounds the look-ups for a delivery. They go on when the server hangs up, as it does after 5 s.
	takeFor = time.Minute
	// clocksDiffer is by how much the server's clock may differ from Parley's.
	clocksDiffer = 5 * time.Minute
)

// Handler implements surface.Webhook. Forgejo sends Gitea's headers beside its own.
func (a *App) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		raw := surface.SignedBody(w, r, maxDelivery, a.WebhookSecret, r.Header.Get("X-Gitea-Signature"))
		if raw == nil {
			return
		}
		var p payload
		if err := json.Unmarshal(raw, &p); err != nil {
			http.Error(w, "The body is not one of Gitea's events.", http.StatusBadRequest)
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), takeFor)
		defer cancel()
		a.hook.Deliver(w, a.env.Log, func(sink surface.Sink) error {
			d := delivery{payload: p, arrival: arrival{app: a, sink: sink}, key: surface.Digest(string(raw))}
			err := d.take(ctx, r.Header.Get("X-Gitea-Event"))
			if err != nil && surface.Classify(err).Final() {
				a.env.Log.Warn("ignored a delivery", "err", err)
				return nil
			}
			return err
		})
	})
}

// payload has the fields that are read of every kind of event. The SDK has no types for them.
type payload struct {
	Action     string `json:"action"`
	Repository struct {
		ID int64 `json:"id"`
	} `json:"repository"`
	Sender  *sdk.User        `json:"sender"`
	Issue   *issue           `json:"issue"`
	Pull    *sdk.PullRequest `json:"pull_request"`
	Comment *sdk.Comment     `json:"comment"`
	Changes struct {
		Title *struct {
			From string `json:"from"`
		} `json:"title"`
		// Body is set when an edit has changed the description.
		Body *struct{} `json:"body"`
	} `json:"changes"`

	// A push has these.
	Ref          string              `json:"ref"`
	Before       string              `json:"before"`
	After        string              `json:"after"`
	CompareURL   string              `json:"compare_url"`
	Commits      []sdk.PayloadCommit `json:"commits"`
	TotalCommits int                 `json:"total_commits"`

	// A status has these.
	SHA     string          `json:"sha"`
	Context string          `json:"context"`
	State   sdk.StatusState `json:"state"`

	Job linked `json:"workflow_job"`
	// Run is in Forgejo's events of Actions, which have no repository of their own.
	Run struct {
		Commit     string `json:"commit_sha"`
		Repository struct {
			ID int64 `json:"id"`
		} `json:"repository"`
	} `json:"run"`
}

// arrival is news of one repository on its way to the sink, from a delivery or from a catch-up.
type arrival struct {
	app     *App
	sink    surface.Sink
	self    body.App
	repo    repo
	readers readers
}

// enter looks the repository up, and fails unless it is served. What a delivery says of it is not relied on.
func (n *arrival) enter(ctx context.Context, repoID int64) (err error) {
	n.self, err = n.app.self(ctx)
	if err != nil {
		return err
	}
	n.repo, err = n.app.repoByID(ctx, repoID)
	if err != nil {
		return err
	}
	n.readers, err = n.app.readersOf(ctx, n.repo)
	return err
}

func (n *arrival) changed(ctx context.Context, c forge.Change) error {
	c.Repository = n.app.urlOf(n.repo) + ".git"
	return n.sink.Changed(ctx, c)
}

// inRepository is what all the repository's messages have in common. It is in no thread.
func (n *arrival) inRepository() chat.Inbound {
	m := chat.Inbound{
		Address: n.app.address(via{Repo: n.repo.ID}),
		Kind:    chat.Post,
		Public:  n.readers.outsiders,
		Place:   chat.Place{Name: n.repo.FullName, Private: !n.readers.world},
		Work:    chat.Work{URL: n.app.urlOf(n.repo) + ".git"},
	}
	m.Thread.ID = ""
	return m
}

// inThread is inRepository for an issue or a pull request. pull may be nil, and Complete then looks it up.
func (n *arrival) inThread(t thread, pull *sdk.PullRequest) chat.Inbound {
	m := n.inRepository()
	m.Address = n.app.address(t.via())
	m.Place.Name = fmt.Sprint(n.repo.FullName, "#", t.issue.Index)
	m.Work.Number = t.issue.Index
	m.Work.Title = t.issue.Title
	if pull != nil && pull.Head != nil && pull.Base != nil {
		readHead(&m.Work, pull)
	}
	return m
}

// posted reads a new post as a message.
func (n *arrival) posted(ctx context.Context, t thread, in chat.Inbound, p post) (chat.Inbound, error) {
	m := n.app.message(t, in, p)
	m.Late = time.Since(m.SentAt) > time.Minute
	if m.Sender.Bot {
		return m, nil
	}
	err := n.self.ReadQuotes(ctx, &m, p.raw, n.app)
	return m, err
}

// delivery is one webhook. key is the same when a person has the server send it again.
type delivery struct {
	payload
	arrival
	key string
}

var (
	reviewEvents = []string{"pull_request_comment", "pull_request_approved", "pull_request_rejected"}
	runEvents    = []string{"action_run_failure", "action_run_success", "action_run_recover"}
	otherEvents  = []string{"issues", "issue_comment", "pull_request", "push", "status", "workflow_job"}
)

func (d delivery) take(ctx context.Context, event string) error {
	if !slices.Contains(slices.Concat(reviewEvents, runEvents, otherEvents), event) {
		return nil
	}
	if err := d.enter(ctx, max(d.Repository.ID, d.Run.Repository.ID)); err != nil {
		return err
	}
	switch {
	case event == "push":
		return d.pushed(ctx)
	case event == "workflow_job":
		d.app.noteJob(d.repo, d.Job)
		return nil
	case event == "status":
		return d.checked(ctx, d.SHA, d.State == sdk.StatusFailure || d.State == sdk.StatusError)
	case slices.Contains(runEvents, event):
		return d.checked(ctx, d.Run.Commit, event == "action_run_failure")
	}
	t, err := d.thread(ctx)
	if err != nil {
		return err
	}
	if t.isPull() {
		if err := d.changed(ctx, forge.Change{Number: t.issue.Index}); err != nil {
			return err
		}
	}
	switch {
	case event == "issue_comment" && d.Comment != nil:
		return d.commented(ctx, t)
	case slices.Contains(reviewEvents, event):
		return d.reviewed(ctx, t)
	case event == "issues", event == "pull_request":
		return d.happened(ctx, t)
	}
	return nil
}

// thread is the delivery's issue or pull request, with the text that it had at the time.
func (d delivery) thread(ctx context.Context) (thread, error) {
	if d.Issue != nil {
		return thread{repo: d.repo, issue: *d.Issue, self: d.self}, nil
	}
	if d.Pull == nil {
		return thread{}, surface.Refusal("the event has neither an issue nor a pull request")
	}
	// A pull request's event lacks its files, and its id as an issue.
	t, err := d.app.threadIn(ctx, d.repo, d.Pull.Index)
	t.issue.Title = d.Pull.Title
	t.issue.Body = d.Pull.Body
	t.issue.Labels = d.Pull.Labels
	return t, err
}

func (d delivery) receive(ctx context.Context, t thread, p post) error {
	m, err := d.posted(ctx, t, d.inThread(t, d.Pull), p)
	if err != nil {
		return err
	}
	return d.sink.Receive(ctx, m)
}

func (d delivery) commented(ctx context.Context, t thread) error {
	p := d.app.comment(t, *d.Comment)
	if d.Action == "deleted" {
		return d.revised(ctx, t, p, d.Comment.Updated)
	}
	inReview, err := d.isInReview(ctx, t)
	switch {
	case err != nil:
		return err
	case inReview && d.Action == "created":
		return d.reviewed(ctx, t)
	case inReview:
		return d.revisedInReview(ctx, t, p)
	case d.Action == "created":
		return d.receive(ctx, t, p)
	default:
		return d.revised(ctx, t, p, d.Comment.Updated)
	}
}

// isInReview reports whether the delivery's comment belongs to a review. Such a comment is delivered like one on the
// timeline, and only asking for it tells them apart.
func (d delivery) isInReview(ctx context.Context, t thread) (bool, error) {
	if !t.isPull() {
		return false, nil
	}
	_, resp, err := d.app.client(ctx).GetIssueComment(d.repo.owner, d.repo.Name, d.Comment.ID)
	if resp != nil && resp.StatusCode == http.StatusNoContent {
		return true, nil
	}
	return false, err
}

// reviewed reads what the sender has just written in reviews. A review's event has neither its id nor its comments,
// and those send no event of their own.
func (d delivery) reviewed(ctx context.Context, t thread) error {
	sender := d.app.person(d.self, d.Sender)
	if sender.ID == d.self.ID {
		return nil
	}
	all, err := d.app.inReviews(ctx, t)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(p post) bool {
		return p.Author.ID != sender.ID || time.Since(p.At) > clocksDiffer || strings.TrimSpace(p.raw) == ""
	})
	if err := d.app.completeReviews(ctx, t, all); err != nil {
		return err
	}
	for _, p := range all {
		if err := d.receive(ctx, t, p); err != nil {
			return err
		}
	}
	return nil
}
