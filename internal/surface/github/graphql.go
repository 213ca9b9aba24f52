package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Review threads and drafts are not in GitHub's REST API.
const (
	threadsQuery = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId } } }
  } } }
}`
	resolveMutation = `mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }`
	readyMutation   = `mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId }
}`
	draftMutation = `mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }`
)

type graphRequest struct {
	Query     string    `json:"query"`
	Variables variables `json:"variables"`
}

type variables struct {
	ID     string `json:"id,omitempty"`
	Owner  string `json:"owner,omitempty"`
	Name   string `json:"name,omitempty"`
	Number int    `json:"number,omitempty"`
	After  string `json:"after,omitempty"`
}

type graphError struct{ Type, Message string }

// graphQL runs a query. GitHub answers most failures of one with status 200.
func graphQL[Data any](ctx context.Context, r repo, query string, v variables) (Data, error) {
	var answer struct {
		Data   Data
		Errors []graphError
	}
	// Enterprise Server has /api/graphql beside /api/v3.
	address := strings.TrimSuffix(strings.TrimSuffix(r.BaseURL(), "/"), "/v3") + "/graphql"
	req, err := r.NewRequest(ctx, http.MethodPost, address, graphRequest{Query: query, Variables: v})
	if err != nil {
		return answer.Data, err
	}
	resp, err := r.Do(req, &answer)
	if err != nil {
		return answer.Data, err
	}
	if len(answer.Errors) > 0 {
		return answer.Data, answer.Errors[0].sorted(resp.Header)
	}
	return answer.Data, nil
}

func (e graphError) sorted(h http.Header) *surface.Error {
	failed := &surface.Error{Fault: surface.Refused, Err: fmt.Errorf("GraphQL: %s", chat.Clip(e.Message, 300))}
	switch {
	case strings.HasPrefix(e.Type, "RATE_LIMIT"), tooSoon.MatchString(e.Message):
		failed.Fault = surface.Throttled
		failed.RetryAfter = pause(h)
	case e.Type == "INTERNAL", e.Type == "SERVICE_UNAVAILABLE", strings.HasPrefix(e.Message, "Something went wrong"):
		failed.Fault = surface.Outage
	}
	return failed
}

// mutate runs a mutation on one node.
func (r repo) mutate(ctx context.Context, mutation, node string) error {
	_, err := graphQL[struct{}](ctx, r, mutation, variables{ID: node})
	return err
}

// maxThreads bounds the review threads that are read of one pull request.
const maxThreads = 3000

type reviewThread struct {
	node     string
	resolved bool
}

type threadsPage struct {
	Repository struct {
		PullRequest struct {
			ReviewThreads struct {
				PageInfo struct {
					HasNextPage bool
					EndCursor   string
				}
				Nodes []threadNode
			}
		}
	}
}

type threadNode struct {
	ID         string
	IsResolved bool
	Comments   struct {
		Nodes []struct{ FullDatabaseID string }
	}
}

// reviewThreads gives a pull request's review threads, each by the id of its first comment.
func (r repo) reviewThreads(ctx context.Context, number int) (map[chat.MessageID]reviewThread, error) {
	threads := map[chat.MessageID]reviewThread{}
	v := variables{Owner: r.owner, Name: r.name, Number: number}
	for range maxThreads / pageSize {
		data, err := graphQL[threadsPage](ctx, r, threadsQuery, v)
		if err != nil {
			return nil, err
		}
		page := data.Repository.PullRequest.ReviewThreads
		for _, thread := range page.Nodes {
			for _, first := range thread.Comments.Nodes {
				id := chat.MessageID(reviewComment + first.FullDatabaseID)
				threads[id] = reviewThread{node: thread.ID, resolved: thread.IsResolved}
			}
		}
		if !page.PageInfo.HasNextPage {
			break
		}
		v.After = page.PageInfo.EndCursor
	}
	return threads, nil
}
