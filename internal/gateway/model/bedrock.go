package model

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"parley/internal/gateway/model/chain"
)

func bedrockLogin(s Settings) Login {
	keys := s.keep(chain.AWS(s.Region))
	if s.Mantle {
		base := withPath(cmp.Or(s.BaseURL, "https://bedrock-mantle."+s.Region+".api.aws"), "/anthropic")
		return Login{
			Protocol: mantle{},
			Endpoint: modelInBody{Endpoint: base, names: s.Models, spell: spellForMantle},
			SignIn:   s.signIn("X-Api-Key", sigV4{keys, "bedrock-mantle", s.Region}),
		}
	}
	endpoint := bedrockEndpoint{
		base:  baseURL(cmp.Or(s.BaseURL, "https://bedrock-runtime."+s.Region+".amazonaws.com")),
		area:  s.Mode().Area(),
		names: s.Models,
	}
	return Login{
		Protocol: bedrock{endpoint: endpoint},
		Endpoint: endpoint,
		SignIn:   s.signIn(bearer, sigV4{keys, "bedrock", s.Region}),
	}
}

// Area returns the prefix of the Bedrock inference profiles that serve the mode's region.
func (m Mode) Area() string {
	switch {
	case strings.HasPrefix(m.Region, "us-gov-"):
		return "us-gov"
	case strings.HasPrefix(m.Region, "us-"):
		return "us"
	case strings.HasPrefix(m.Region, "eu-"):
		return "eu"
	case strings.HasPrefix(m.Region, "ap-"):
		return "apac"
	}
	return "global"
}

// bedrock is Messages as Bedrock's InvokeModel has it: the model is in the path, and a stream is binary.
type bedrock struct {
	messages
	endpoint bedrockEndpoint
}

// bedrockPath finds the model, which as an ARN has a slash, and the action.
var bedrockPath = regexp.MustCompile(`^/model/(.+)/(invoke|invoke-with-response-stream)$`)

// bedrockStream ends the path of a call that asks for a stream.
const bedrockStream = "/invoke-with-response-stream"

func (bedrock) classify(path string) pathKind {
	if bedrockPath.MatchString(path) {
		return meteredPath
	}
	return forbiddenPath
}

func (p bedrock) requested(path string, b *body) Call {
	c := p.messages.requested(path, b)
	c.Model = bedrockPath.FindStringSubmatch(path)[1]
	// A name that is refused costs nothing.
	id, _ := p.endpoint.modelID(c.Model)
	c.Terms.Regional = !strings.Contains(id, "global.anthropic.")
	return c
}

func (bedrock) watch(resp *http.Response, onEvent func(data []byte)) bool {
	return watchFrames(resp, onEvent)
}

func (bedrock) question(model, instructions, text string) request {
	return request{
		path: "/model/" + url.PathEscape(cmp.Or(model, cheapestClaude)) + "/invoke",
		body: messagesQuestion(`"anthropic_version":"bedrock-2023-05-31"`, instructions, text),
	}
}

// bedrockEndpoint puts its own id for the model in the path.
type bedrockEndpoint struct {
	base  baseURL
	area  string
	names modelNames
}

func (e bedrockEndpoint) address(r *http.Request) error {
	parts := bedrockPath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		return errNotInference
	}
	id, err := e.modelID(parts[1])
	if err != nil {
		return err
	}
	r.URL.Path = "/model/" + id + "/" + parts[2]
	r.URL.RawPath = "/model/" + url.QueryEscape(id) + "/" + parts[2]
	return e.base.address(r)
}

// modelID returns Bedrock's id for a model. An id can name another area or account, so only the owner may give one.
func (e bedrockEndpoint) modelID(name string) (string, error) {
	if own, ok := e.names.listed(name); ok {
		return own, nil
	}
	if parts := bedrockName.FindStringSubmatch(name); parts != nil && parts[1] == e.area {
		return name, nil
	}
	if !claudeName.MatchString(name) {
		return "", unlistedModel(name)
	}
	name = dated.ReplaceAllString(name, "")
	id := e.area + ".anthropic." + name
	if date, old := releaseDates[name]; old {
		return fmt.Sprintf("%s-%s-v1:0", id, date), nil
	}
	// This is the one model that has a version and no date.
	if name == "claude-opus-4-6" {
		return id + "-v1", nil
	}
	return id, nil
}

// mantle is Messages at Bedrock's Mantle endpoint, which serves a call in its own region.
type mantle struct{ messages }

func (m mantle) requested(path string, b *body) Call {
	c := m.messages.requested(path, b)
	c.Terms.Regional = true
	return c
}

func spellForMantle(name string) (string, error) {
	if parts := bedrockName.FindStringSubmatch(name); parts != nil && parts[1] == "" {
		return name, nil
	}
	if !claudeName.MatchString(name) {
		return "", unlistedModel(name)
	}
	return "anthropic." + dated.ReplaceAllString(name, ""), nil
}
