package githubtest

import (
	"strings"

	st "parley/test/surfacetest"
)

const repoPath = "/repos/{owner}/{repo}"

// openAPIPaths has the path in GitHub's OpenAPI description of each route that takes a body.
var openAPIPaths = map[string]string{
	"/app/installations/9/access_tokens": "/app/installations/{installation_id}/access_tokens",

	repo + "/issues/{n}/comments":               repoPath + "/issues/{issue_number}/comments",
	repo + "/issues/{n}/reactions":              repoPath + "/issues/{issue_number}/reactions",
	repo + "/issues/comments/{n}":               repoPath + "/issues/comments/{comment_id}",
	repo + "/issues/comments/{n}/reactions":     repoPath + "/issues/comments/{comment_id}/reactions",
	repo + "/pulls":                             repoPath + "/pulls",
	repo + "/pulls/{n}/comments/{root}/replies": repoPath + "/pulls/{pull_number}/comments/{comment_id}/replies",
	repo + "/pulls/comments/{n}":                repoPath + "/pulls/comments/{comment_id}",
	repo + "/pulls/comments/{n}/reactions":      repoPath + "/pulls/comments/{comment_id}/reactions",
}

// validate checks a call's body, if it has one, against GitHub's OpenAPI description.
func (g *GitHub) validate(c st.Call) {
	if c.ContentLength == 0 {
		return
	}
	method, route, _ := strings.Cut(c.Pattern, " ")
	path, known := openAPIPaths[route]
	if !known {
		g.Violation("%s takes no body", c.Pattern)
		return
	}
	operation := "/paths/" + strings.ReplaceAll(path, "/", "~1") + "/" + strings.ToLower(method)
	g.Validate(operation+"/requestBody/content/application~1json/schema", c.Raw)
}
