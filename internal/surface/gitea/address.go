package gitea

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// via is where an answer goes. Repo is an id, which holds through renames. Root is the first comment of the review
// thread, if it is in one.
type via struct {
	Repo   int64 `json:"repo"`
	Number int64 `json:"number"`
	Root   int64 `json:"root,omitempty"`
}

func viaOf(a chat.Address) (v via) {
	_ = json.Unmarshal([]byte(a.Via), &v) // this adapter wrote it
	return v
}

func (a *App) address(to via) chat.Address {
	thread := chat.Thread{Surface: a.On, Workspace: a.server(), Channel: fmt.Sprint(to.Repo), ID: fmt.Sprint(to.Number)}
	return chat.Address{Thread: thread, Via: string(surface.JSON(to))}
}

// A message's id is the anchor in its link. Comments of every kind, and the texts of reviews, are counted together.
const (
	commentPrefix = "issuecomment-"
	openingPrefix = "issue-"
)

func commentID(id int64) chat.MessageID { return chat.MessageID(fmt.Sprint(commentPrefix, id)) }

// commentNumber undoes commentID. It is 0 for the text that opens a thread.
func commentNumber(id chat.MessageID) int64 {
	number, _ := strconv.ParseInt(strings.TrimPrefix(string(id), commentPrefix), 10, 64)
	return number
}

var anchor = regexp.MustCompile(`/(?:issues|pulls)/\d+[^#]*#((?:issuecomment|issue)-\d+)$`)

// ParseLink implements surface.Linker.
func (a *App) ParseLink(link string) (channel string, id chat.MessageID, ok bool) {
	found := anchor.FindStringSubmatch(link)
	if found == nil || !strings.HasPrefix(link, a.URL+"/") {
		return "", "", false
	}
	return "", chat.MessageID(found[1]), true
}

// Link implements surface.Linker. The server leads on from an issue's address to a pull request's.
func (a *App) Link(_ chat.Thread, place string) string {
	return a.URL + "/" + strings.Replace(place, "#", "/issues/", 1)
}

// issue is the SDK's, with the files that are attached to it. Every pull request is an issue too.
type issue struct {
	sdk.Issue
	Assets []*sdk.Attachment `json:"assets"`
}

// thread is an issue or a pull request that is there. The server answers most calls about one that is not with a 500.
type thread struct {
	repo  repo
	issue issue
	self  body.App
}

func (t thread) isPull() bool { return t.issue.PullRequest != nil }

func (t thread) via() via { return via{Repo: t.repo.ID, Number: t.issue.Index} }

func (a *App) threadIn(ctx context.Context, r repo, number int64) (thread, error) {
	self, err := a.self(ctx)
	if err != nil {
		return thread{}, err
	}
	found, err := get[issue](ctx, a, r.path("/issues/%d", number))
	return thread{repo: r, issue: found, self: self}, err
}

func (a *App) threadAt(ctx context.Context, in chat.Address) (thread, error) {
	at := viaOf(in)
	r, err := a.repoByID(ctx, at.Repo)
	if err != nil {
		return thread{}, err
	}
	return a.threadIn(ctx, r, at.Number)
}
