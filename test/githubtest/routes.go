package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	st "parley/test/surfacetest"
)

// repoPath begins each route below a repository. Routes are spelled as in GitHub's OpenAPI description.
const repoPath = "/repos/{owner}/{repo}"

// route is matched here because http.ServeMux refuses routes that overlap as GitHub's do.
type route struct {
	method, path string
	pattern      *regexp.Regexp
	serve        func(call) st.Answer

	calls    int
	failures []int
}

// call is a request, with what has been looked up for it so far.
type call struct {
	st.Call
	route *route
	token *token
	repo  *Repo
	issue *Issue
}

func (c call) number(name string) int {
	n, _ := strconv.Atoi(c.PathValue(name))
	return n
}

func (c call) query(name string) string { return c.URL.Query().Get(name) }

var (
	parameter = regexp.MustCompile(`\{\w+\}`)
	byID      = regexp.MustCompile(`^/repositories/(\d+)(.*)`)
)

func (g *GitHub) on(method, path string, serve func(call) st.Answer) {
	pattern := parameter.ReplaceAllStringFunc(path, func(p string) string {
		name := strings.Trim(p, "{}")
		switch {
		case strings.HasSuffix(name, "_id"), strings.HasSuffix(name, "_number"):
			return `(?P<` + name + `>\d+)`
		case name == "ref", name == "branch":
			return `(?P<` + name + `>.+)`
		}
		return `(?P<` + name + `>[^/]+)`
	})
	whole := regexp.MustCompile("^" + pattern + "$")
	g.routes = append(g.routes, &route{method: method, path: path, pattern: whole, serve: serve})
}

func (g *GitHub) serveRoutes() {
	for _, prefix := range []string{
		"/app", "/app/", "/installation/", "/repos/", "/repositories/", "/search/", "/user/", "/users/",
	} {
		g.Handle(prefix, g.dispatch)
	}
}

func (g *GitHub) dispatch(c st.Call) st.Answer {
	defer g.deliverLater()
	path := c.URL.Path
	if m := byID.FindStringSubmatch(path); m != nil {
		r := first(g.repos, func(r *Repo) bool { return strconv.Itoa(r.id) == m[1] })
		if r == nil {
			return notFound()
		}
		path = "/repos/" + r.fullName + m[2]
	}
	for _, r := range g.routes {
		if r.method != c.Method || !r.pattern.MatchString(path) {
			continue
		}
		for i, value := range r.pattern.FindStringSubmatch(path)[1:] {
			c.SetPathValue(r.pattern.SubexpNames()[i+1], value)
		}
		r.calls++
		if len(r.failures) > 0 {
			status := r.failures[0]
			r.failures = r.failures[1:]
			return st.Fail(status)
		}
		g.checkRequest(r, c)
		return r.serve(call{Call: c, route: r})
	}
	return g.Violation("githubtest has no route for %s %s", c.Method, c.URL.Path)
}

func (g *GitHub) routeNamed(method, path string) *route {
	r := first(g.routes, func(r *route) bool { return r.method == method && (r.path == path || r.path == repoPath+path) })
	if r == nil {
		g.T.Fatalf("githubtest has no route %s %s", method, path)
	}
	return r
}

// FailNext answers a route's next calls with these statuses. path is such as /pulls/{pull_number}.
func (g *GitHub) FailNext(method, path string, statuses ...int) {
	g.With(func() { g.routeNamed(method, path).failures = statuses })
}

// Calls counts a route's calls. path is as for FailNext.
func (g *GitHub) Calls(method, path string) (n int) {
	g.With(func() { n = g.routeNamed(method, path).calls })
	return n
}

// in serves a route below a repository. It needs one of the permissions, at the level that suits the method.
func (g *GitHub) in(method, path, permissions string, serve func(call) st.Answer) {
	g.on(method, repoPath+path, g.withToken(g.withRepo(func(c call) st.Answer {
		reads := method == http.MethodGet
		openToAll := reads && c.repo.Public
		if !c.token.reaches(c.repo) && !openToAll {
			return notFound()
		}
		if refusal, refused := g.lacks(c.token, permissions, !reads); refused {
			return refusal
		}
		if c.repo.archived && !reads {
			return failure(http.StatusForbidden, "Repository was archived so is read-only.")
		}
		if strings.Contains(path, "_number}") {
			c.issue = c.repo.issue(c.number("issue_number") + c.number("pull_number"))
			if c.issue == nil || c.PathValue("pull_number") != "" && !c.issue.isPull() {
				return notFound()
			}
			if c.issue.movedTo != nil {
				return c.issue.leadOn(c)
			}
			if c.issue.deleted {
				return failure(http.StatusGone, "This issue was deleted")
			}
		}
		return serve(c)
	})))
}

// withRepo looks up the repository, and leads on from a name that it once had.
func (g *GitHub) withRepo(serve func(call) st.Answer) func(call) st.Answer {
	return func(c call) st.Answer {
		name := c.PathValue("owner") + "/" + c.PathValue("repo")
		c.repo = g.repoNamed(name)
		if c.repo != nil {
			return serve(c)
		}
		moved := g.repoOnceNamed(name)
		if moved == nil {
			return notFound()
		}
		to := fmt.Sprint(g.URL, "/repositories/", moved.id, strings.TrimPrefix(c.URL.RequestURI(), "/repos/"+name))
		return redirect(c, to)
	}
}

func redirect(c call, to string) st.Answer {
	answer := failure(http.StatusTemporaryRedirect, "Moved Permanently")
	if c.Method == http.MethodGet {
		answer.Status = http.StatusMovedPermanently
	}
	answer.Header = http.Header{"Location": {to}}
	return answer
}

func failure(status int, message string) st.Answer {
	return st.Answer{Status: status, Body: st.JSON(`{"message":%s,"status":%s}`, message, strconv.Itoa(status))}
}

func notFound() st.Answer { return failure(http.StatusNotFound, "Not Found") }

func created(body json.RawMessage) st.Answer {
	return st.Answer{Status: http.StatusCreated, Body: body}
}

// invalid is the usual 422, whose errors are objects.
func invalid(resource, field, code, message string) st.Answer {
	problem := st.JSON(`{"resource":%s,"code":%s}`, resource, code)
	if field != "" {
		problem = joined(problem, st.JSON(`{"field":%s}`, field))
	}
	if message != "" {
		problem = joined(problem, st.JSON(`{"message":%s}`, message))
	}
	body := st.JSON(`{"message":"Validation Failed","errors":[%s],"status":"422"}`, problem)
	return st.Answer{Status: http.StatusUnprocessableEntity, Body: body}
}

// unprocessable is the 422 of reviews, whose errors are strings.
func unprocessable(message string) st.Answer {
	body := st.JSON(`{"message":"Unprocessable Entity","errors":[%s],"status":"422"}`, message)
	return st.Answer{Status: http.StatusUnprocessableEntity, Body: body}
}

// pageSize is 30 unless the call asks for another, and at most 100.
func pageSize(c call) int {
	size, _ := strconv.Atoi(c.query("per_page"))
	return min(cmp.Or(size, 30), 100)
}

// link is one part of a Link header, to the same call with another value of one parameter.
func (g *GitHub) link(c call, rel, name string, value int) string {
	query := c.URL.Query()
	query.Set(name, strconv.Itoa(value))
	return fmt.Sprintf(`<%s%s?%s>; rel="%s"`, g.URL, c.URL.Path, query.Encode(), rel)
}

// pageOf gives the page that a call asks for, with its Link header.
func pageOf[T any](g *GitHub, c call, all []T) ([]T, http.Header) {
	size := pageSize(c)
	page, _ := strconv.Atoi(c.query("page"))
	page = max(page, 1)
	last := (len(all) + size - 1) / size
	var links []string
	if page > 1 {
		links = append(links, g.link(c, "prev", "page", page-1), g.link(c, "first", "page", 1))
	}
	if page < last {
		links = append(links, g.link(c, "next", "page", page+1), g.link(c, "last", "page", last))
	}
	header := http.Header{}
	if len(links) > 0 {
		header.Set("Link", strings.Join(links, ", "))
	}
	return all[min((page-1)*size, len(all)):min(page*size, len(all))], header
}

// paged answers with a page of a list.
func paged[T any](g *GitHub, c call, all []T, encode func(T) json.RawMessage) st.Answer {
	page, header := pageOf(g, c, all)
	return st.Answer{Header: header, Body: st.JSON("%s", mapped(page, encode))}
}
