package github

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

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

// addressOf knows a thread by its repository's id, which holds through renames and transfers.
func addressOf(repoID int64, to via) chat.Address {
	thread := chat.Thread{Surface: Name, Channel: fmt.Sprint(repoID), ID: fmt.Sprint(to.Number)}
	return chat.Address{Thread: thread, Via: string(surface.JSON(to))}
}

// repoOf is the repository that an address is in.
func repoOf(a chat.Address) repoRef {
	id, _ := strconv.ParseInt(a.Thread.Channel, 10, 64)
	return repoRef{name: viaOf(a).Repo, id: id}
}

// cloneURL is the address of the repository "owner/name".
func (a *App) cloneURL(name string) string { return a.URL + "/" + name + ".git" }

// A message's id is the anchor in its link, which also says what kind it is.
const (
	issueComment  = "issuecomment-"
	reviewComment = "discussion_r"
	review        = "pullrequestreview-"
	opening       = "issue-"
	dismissal     = "event-"
)

func messageID(kind string, number int64) chat.MessageID {
	return chat.MessageID(fmt.Sprint(kind, number))
}

// splitID undoes messageID. kind is empty for any other id.
func splitID(id chat.MessageID) (kind string, number int64) {
	for _, kind := range []string{issueComment, reviewComment, review, opening} {
		if digits, ok := strings.CutPrefix(string(id), kind); ok {
			number, _ = strconv.ParseInt(digits, 10, 64)
			return kind, number
		}
	}
	return "", 0
}

func person(user *gh.User) chat.Person {
	login := user.GetLogin()
	if slug, bot := strings.CutSuffix(login, "[bot]"); bot || user.GetType() == "Bot" {
		return chat.Person{ID: appID(slug), Name: login, Bot: true}
	}
	if user.GetID() == 0 {
		return chat.Person{Name: login}
	}
	return chat.Person{ID: chat.PersonID(fmt.Sprint(user.GetID())), Name: login}
}

func mentionable(slug string) body.App { return body.App{Login: slug, ID: appID(slug)} }

// post is a comment of either kind, a review, or the text that opens a thread.
type post struct {
	id     chat.MessageID
	author *gh.User
	body   string
	// at is when others could first see it.
	at    time.Time
	about string
	// updatedAt is zero where GitHub does not say.
	updatedAt time.Time
	// root is the first comment of its review thread, if it is in one.
	root int64
}

func issuePost(issue *gh.Issue) post {
	return post{
		id: messageID(opening, issue.GetID()), author: issue.GetUser(), body: issue.GetBody(),
		at: issue.GetCreatedAt().Time, about: "Title: " + issue.GetTitle(),
	}
}

func pullPost(pull *gh.PullRequest) post {
	return post{
		id: messageID(opening, pull.GetID()), author: pull.GetUser(), body: pull.GetBody(),
		at: pull.GetCreatedAt().Time, about: "Title: " + pull.GetTitle(),
	}
}

func commentPost(c *gh.IssueComment) post {
	return post{
		id: messageID(issueComment, c.GetID()), author: c.GetUser(), body: c.GetBody(), at: c.GetCreatedAt().Time,
		updatedAt: c.GetUpdatedAt().Time,
	}
}

func reviewPost(r *gh.PullRequestReview) post {
	return post{
		id: messageID(review, r.GetID()), author: r.GetUser(), body: r.GetBody(), at: r.GetSubmittedAt().Time,
		about: forge.Comment{Verdict: verdictOf(r)}.About(),
	}
}

func dismissalPost(e *gh.IssueEvent, reviewer *gh.User) post {
	return post{
		id: messageID(dismissal, e.GetID()), author: e.GetActor(), body: e.GetDismissedReview().GetDismissalMessage(),
		at: e.GetCreatedAt().Time, about: forge.AboutDismissal(reviewer.GetLogin()),
	}
}

// verdictOf reads a review's state, which a webhook has in lower case and the API in upper.
func verdictOf(r *gh.PullRequestReview) forge.Verdict {
	switch verdict := forge.Verdict(strings.ToLower(r.GetState())); verdict {
	case forge.Approved, forge.ChangesRequested:
		return verdict
	}
	return forge.Commented
}

// linePost reads a comment on lines, whose review was submitted at a time that may be zero.
func linePost(c *gh.PullRequestComment, submitted time.Time) post {
	lines, outdated := linesOf(c)
	p := post{
		id: messageID(reviewComment, c.GetID()), author: c.GetUser(), body: c.GetBody(), at: c.GetCreatedAt().Time,
		about: forge.Comment{Lines: lines, Outdated: outdated, Hunk: c.GetDiffHunk()}.About(),
		root:  c.GetInReplyTo(), updatedAt: c.GetUpdatedAt().Time,
	}
	if p.root == 0 {
		p.root = c.GetID()
	}
	if submitted.After(p.at) {
		p.at = submitted
	}
	return p
}

// linesOf reads where a comment is. GitHub leaves out the present lines of one that is outdated.
func linesOf(c *gh.PullRequestComment) (_ forge.Lines, outdated bool) {
	lines := forge.Lines{Path: c.GetPath()}
	if c.GetSubjectType() == "file" {
		return lines, false
	}
	lines.Old = c.GetSide() == "LEFT"
	lines.First, lines.Last = c.GetStartLine(), c.GetLine()
	if lines.Last == 0 {
		lines.First, lines.Last = c.GetOriginalStartLine(), c.GetOriginalLine()
		outdated = lines.Last != 0
	}
	// A range from a removed line to an added one counts each end in its own version of the file.
	if lines.First == 0 || lines.First > lines.Last {
		lines.First = lines.Last
	}
	return lines, outdated
}

// read adds a post to what is known of its thread.
func (a *App) read(m chat.Inbound, slug string, p post) chat.Inbound {
	m.ID = p.id
	m.Sender = person(p.author)
	m.Root = strings.HasPrefix(string(p.id), opening)
	m.SentAt = p.at
	m.About = p.about
	mentionable(slug).Read(&m, p.body)
	m.Files = a.filesOf(m.Address, p)
	to := viaOf(m.Address)
	to.Root = p.root
	m.Via = string(surface.JSON(to))
	return m
}
