package sentry

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

var _ interface {
	surface.Detailer
	surface.Checker
} = (*App)(nil)

func noTrace(why string) []chat.Omission { return []chat.Omission{{What: "the stack trace", Why: why}} }

// get asks the configured server about the configured organisation, whatever a payload says.
func (a *App) get(ctx context.Context, path string) (surface.Reply, error) {
	address := a.APIURL + "/api/0/organizations/" + url.PathEscape(a.Organization) + path
	return a.env.Do(ctx, surface.Call{
		Name: "read issues", Method: http.MethodGet, URL: address, Authorization: "Bearer " + a.Token,
	})
}

// Detail implements surface.Detailer, with the stack trace of an issue's newest event.
func (a *App) Detail(ctx context.Context, o chat.Occurrence) chat.Inbound {
	post := o.Post
	if len(post.Omitted) == 0 || a.Token == "" {
		return post
	}
	_, issue, _ := strings.Cut(o.Subject, " ")
	// An issue is announced a moment before its first event can be read.
	mayPass := func(e *surface.Error) bool { return e.Temporary() || e.Fault == surface.Gone }
	var event surface.Reply
	err := surface.Repeat(ctx, mayPass, func() (err error) {
		event, err = a.get(ctx, "/issues/"+url.PathEscape(issue)+"/events/latest/")
		return err
	})
	if err != nil {
		a.env.Log.Warn("cannot fetch a stack trace", "issue", issue, "err", err)
		post.Omitted = noTrace(explain(event))
		return post
	}
	post.Omitted = nil
	post.About = strings.Join(append([]string{post.About}, traceOfEvent(event.Result)...), "\n")
	return post
}

func explain(failed surface.Reply) string {
	switch failed.Status {
	case http.StatusUnauthorized:
		return "Sentry does not know the `token`"
	case http.StatusForbidden:
		return "the integration lacks the permission Issue & Event: Read"
	case http.StatusNotFound:
		return "Sentry did not find it in the `organization`"
	default:
		return "Sentry did not answer"
	}
}

// Check implements surface.Checker.
func (a *App) Check(ctx context.Context, _ []string) (string, error) {
	if a.Token == "" {
		return "it only receives; with a `token`, new issues would come with their stack traces", nil
	}
	if reply, err := a.get(ctx, "/issues/?limit=1"); err != nil {
		return "", fmt.Errorf("%s: %w", explain(reply), err)
	}
	return "it can read the issues of " + a.Organization, nil
}
