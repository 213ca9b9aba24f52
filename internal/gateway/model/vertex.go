package model

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"parley/internal/gateway/model/chain"
)

func vertexLogin(s Settings) Login {
	base := withPath(cmp.Or(s.BaseURL, vertexHost(s.Region)), "/v1")
	return Login{
		Protocol: vertex{regional: s.Region != "global"},
		Endpoint: vertexEndpoint{base: base, project: s.Project, region: s.Region, names: s.Models},
		SignIn:   s.signIn("X-Goog-Api-Key", cloudToken{s.keep(chain.Google())}),
	}
}

func vertexHost(region string) string {
	switch region {
	case "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + region + ".rep.googleapis.com"
	}
	return "https://" + region + "-aiplatform.googleapis.com"
}

// vertex is Messages as Vertex has it, with the model in the path.
type vertex struct {
	messages
	regional bool
}

// vertexPath finds the model and the action. The project and the location that a program names count for nothing.
var vertexPath = regexp.MustCompile(
	`^/v1/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/([^/]+):(rawPredict|streamRawPredict)$`)

// tokenCounter stands in a model's place to count a request's tokens. The model is then in the body.
const tokenCounter = "count-tokens"

func (vertex) classify(path string) pathKind {
	parts := vertexPath.FindStringSubmatch(path)
	switch {
	case parts == nil:
		return forbiddenPath
	case parts[1] == tokenCounter:
		return freePath
	}
	return meteredPath
}

func (v vertex) requested(path string, b *body) Call {
	c := v.messages.requested(path, b)
	c.Model = vertexPath.FindStringSubmatch(path)[1]
	c.Terms.Regional = v.regional
	return c
}

func (vertex) question(model, instructions, text string) request {
	const path = "/v1/projects/-/locations/-/publishers/anthropic/models/%s:rawPredict"
	return request{
		path: fmt.Sprintf(path, url.PathEscape(cmp.Or(model, cheapestClaude))),
		body: messagesQuestion(`"anthropic_version":"vertex-2023-10-16"`, instructions, text),
	}
}

// vertexEndpoint writes the whole path anew.
type vertexEndpoint struct {
	base            baseURL
	project, region string
	names           modelNames
}

func (e vertexEndpoint) address(r *http.Request) error {
	parts := vertexPath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		return errNotInference
	}
	id, err := e.modelID(parts[1])
	if err != nil {
		return err
	}
	const path = "/projects/%s/locations/%s/publishers/anthropic/models/%s:%s"
	r.URL.Path = fmt.Sprintf(path, e.project, e.region, id, parts[2])
	r.URL.RawPath = ""
	if id == tokenCounter {
		return modelInBody{Endpoint: e.base, spell: e.modelID}.address(r)
	}
	return e.base.address(r)
}

func (e vertexEndpoint) modelID(name string) (string, error) {
	if own, ok := e.names.listed(name); ok {
		return own, nil
	}
	if name == tokenCounter || vertexName.MatchString(name) {
		return name, nil
	}
	if !claudeName.MatchString(name) {
		return "", unlistedModel(name)
	}
	name = dated.ReplaceAllString(name, "")
	if date, old := releaseDates[name]; old {
		return name + "@" + date, nil
	}
	return name, nil
}
