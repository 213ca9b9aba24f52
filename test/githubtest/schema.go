package githubtest

import (
	"encoding/json"
	"strings"

	st "parley/test/surfacetest"
)

func descriptionPath() string { return st.ToolPath("openapi-23.0.2/api.github.com.json") }

// pointer leads to a route in GitHub's OpenAPI description.
func (r *route) pointer() string {
	return "/paths/" + strings.ReplaceAll(r.path, "/", "~1") + "/" + strings.ToLower(r.method)
}

// checkRequest checks a call's body, if it has one, against GitHub's OpenAPI description.
func (g *GitHub) checkRequest(r *route, c st.Call) {
	if c.Raw != "" {
		g.Validate(r.pointer()+"/requestBody/content/application~1json/schema", c.Raw)
	}
}

func (g *GitHub) checkAnswer(*route, st.Answer) {}

func (g *GitHub) checkPayload(string, json.RawMessage) {}

func (g *GitHub) checkGraphQL(string, map[string]any) {}

// CheckItself also checks the fake's own answers and webhooks against GitHub's description.
func (g *GitHub) CheckItself() { g.checksItself = true }
