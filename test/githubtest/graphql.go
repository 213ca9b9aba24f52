package githubtest

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	st "parley/test/surfacetest"
)

// node is a GraphQL object. A field is a node, a list of nodes, a resolver or a value for JSON.
type node map[string]any

// resolver is a field that takes arguments.
type resolver func(arguments gjson.Result) any

// graphError is a field's value when the field fails. GitHub still answers with 200.
type graphError struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

func unresolved(what string) graphError {
	return graphError{Type: "NOT_FOUND", Message: "Could not resolve to " + what + "."}
}

// execution is one request.
type execution struct {
	hub       *GitHub
	token     *token
	document  *ast.QueryDocument
	variables map[string]any
	errors    []graphError
}

func (g *GitHub) serveGraphQL() {
	serve := g.withToken(func(c call) st.Answer {
		document, err := parser.ParseQuery(&ast.Source{Input: c.Get("query").Str})
		if err != nil || len(document.Operations) != 1 {
			return g.Violation("%s is not one GraphQL operation: %v", c.Get("query").Str, err)
		}
		e := &execution{hub: g, token: c.token, document: document}
		e.variables, _ = c.Get("variables").Value().(map[string]any)
		if err := checkGraphQL(document, e.variables); err != nil {
			return g.Violation("%s breaks GitHub's schema: %v", c.Raw, err)
		}
		operation, root := document.Operations[0], e.queries()
		if operation.Operation == ast.Mutation {
			root = e.mutations()
		}
		data := e.value(root, operation.SelectionSet)
		if len(e.errors) > 0 {
			return st.OK(`{"data":%s,"errors":%s}`, data, e.errors)
		}
		return st.OK(`{"data":%s}`, data)
	})
	g.Handle("POST /graphql", func(c st.Call) st.Answer {
		defer g.deliverLater()
		return serve(call{Call: c})
	})
}

func (e *execution) value(v any, selections ast.SelectionSet) json.RawMessage {
	switch v := v.(type) {
	case node:
		return joined(mapped(selections, func(s ast.Selection) json.RawMessage { return e.selected(v, s) })...)
	case []node:
		return st.JSON("%s", mapped(v, func(n node) json.RawMessage { return e.value(n, selections) }))
	case graphError:
		e.errors = append(e.errors, v)
		return st.JSON("null")
	}
	return st.JSON("%s", v)
}

func (e *execution) selected(n node, s ast.Selection) json.RawMessage {
	switch s := s.(type) {
	case *ast.InlineFragment:
		if s.TypeCondition == n["__typename"] {
			return e.value(n, s.SelectionSet)
		}
	case *ast.FragmentSpread:
		return e.value(n, e.document.Fragments.ForName(s.Name).SelectionSet)
	case *ast.Field:
		v, known := n[s.Name]
		if !known {
			e.hub.Violation("githubtest has no GraphQL field %s", s.Name)
		}
		if resolve, takesArguments := v.(resolver); takesArguments {
			arguments := map[string]any{}
			for _, a := range s.Arguments {
				arguments[a.Name], _ = a.Value.Value(e.variables)
			}
			v = resolve(gjson.ParseBytes(st.JSON("%s", arguments)))
		}
		return st.JSON("{%s:%s}", s.Alias, e.value(v, s.SelectionSet))
	}
	return nil
}

// connection pages a list forwards.
func connection[T any](all func() []T, asNode func(T) node) resolver {
	return func(arguments gjson.Result) any {
		size := int(arguments.Get("first").Int())
		if size < 1 || size > 100 {
			return graphError{Type: "EXCESSIVE_PAGINATION", Message: "You must provide a `first` value from 1 to 100."}
		}
		items := all()
		start, _ := strconv.Atoi(arguments.Get("after").Str)
		start = min(start, len(items))
		end := min(start+size, len(items))
		return node{
			"totalCount": len(items), "nodes": mapped(items[start:end], asNode),
			"pageInfo": node{"hasNextPage": end < len(items), "endCursor": strconv.Itoa(end)},
		}
	}
}

func (e *execution) queries() node {
	return node{"repository": resolver(func(arguments gjson.Result) any {
		name := arguments.Get("owner").Str + "/" + arguments.Get("name").Str
		r := e.hub.repoNamed(name)
		if r == nil {
			r = e.hub.repoOnceNamed(name)
		}
		if r == nil || !e.token.reaches(r) {
			return unresolved("a Repository with the name '" + name + "'")
		}
		return node{"pullRequest": resolver(func(arguments gjson.Result) any {
			i := r.issue(int(arguments.Get("number").Int()))
			if i == nil || !i.isPull() {
				return unresolved("a PullRequest with the number of " + arguments.Get("number").Raw)
			}
			if _, refused := e.hub.lacks(e.token, "pull_requests", false); refused {
				return graphError{Type: "FORBIDDEN", Message: notAccessible}
			}
			return pullNode(i)
		})}
	})}
}

func pullNode(i *Issue) node {
	roots := func() []*Comment {
		return where(i.comments(), func(m *Comment) bool { return m.onLines() && m.Under == 0 })
	}
	return node{
		"__typename": "PullRequest", "id": i.nodeID(), "number": i.Number, "isDraft": i.Draft,
		"reviewThreads": connection(roots, threadNode),
	}
}

func threadNode(root *Comment) node {
	return node{
		"__typename": "PullRequestReviewThread", "id": root.threadID(), "path": root.Path,
		"isResolved": root.resolved, "isOutdated": root.Outdated, "comments": connection(root.thread, commentNode),
	}
}

func commentNode(m *Comment) node {
	return node{
		"__typename": "PullRequestReviewComment", "id": fmt.Sprint("C_", m.ID), "databaseId": m.ID,
		"fullDatabaseId": strconv.Itoa(m.ID), "body": m.Body, "createdAt": m.At, "publishedAt": m.review.at,
	}
}

func (e *execution) mutations() node {
	return node{
		"resolveReviewThread":           e.resolving(true),
		"unresolveReviewThread":         e.resolving(false),
		"convertPullRequestToDraft":     e.drafting(true),
		"markPullRequestReadyForReview": e.drafting(false),
	}
}

// forbids refuses a token that cannot write both pull requests and contents, which these mutations need of an app.
func (e *execution) forbids() bool {
	for permission := range strings.FieldsSeq("pull_requests contents") {
		if _, refused := e.hub.lacks(e.token, permission, true); refused {
			return true
		}
	}
	return false
}

func (e *execution) resolving(resolved bool) resolver {
	return func(arguments gjson.Result) any {
		id := arguments.Get("input.threadId").Str
		root := first(e.hub.comments, func(m *Comment) bool {
			return m.threadID() == id && m.onLines() && m.Under == 0 && e.token.reaches(m.on.repo)
		})
		if root == nil {
			return unresolved("a node with the global id of '" + id + "'")
		}
		if e.forbids() {
			return graphError{Type: "FORBIDDEN", Message: notAccessible}
		}
		root.setResolved(App, resolved)
		return node{"clientMutationId": nil, "thread": threadNode(root)}
	}
}

func (e *execution) drafting(draft bool) resolver {
	return func(arguments gjson.Result) any {
		id := arguments.Get("input.pullRequestId").Str
		i := first(e.token.repos[0].issues, func(i *Issue) bool { return i.isPull() && i.nodeID() == id })
		if i == nil {
			return unresolved("a node with the global id of '" + id + "'")
		}
		if e.forbids() {
			return graphError{Type: "FORBIDDEN", Message: notAccessible}
		}
		i.setDraft(App, draft)
		return node{"clientMutationId": nil, "pullRequest": pullNode(i)}
	}
}
