package providertest

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/gateway/model"
)

var errPath = errors.New("there is no such path")

// read checks a call's path and body.
func (p *Provider) read(r request) (inference, error) {
	if err := checkJSON(r); err != nil {
		return inference{}, err
	}
	switch p.kind {
	case model.KindBedrock:
		return readBedrock(r)
	case model.KindVertex:
		return readVertex(r)
	case Mantle:
		return readMantle(r)
	case model.KindFoundry:
		return readMessages(r, "/anthropic")
	case model.KindOpenAI:
		return readResponses(r, "/v1/responses")
	case model.KindAzure:
		return readResponses(r, "/openai/v1/responses", "/openai/responses?api-version="+APIVersion)
	case model.KindChat:
		return readChat(r)
	default:
		return readMessages(r, "")
	}
}

func checkJSON(r request) (err error) {
	if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" || !gjson.Valid(r.body.Raw) {
		return errors.New("it is no POST of JSON")
	}
	seen := map[string]bool{}
	r.body.ForEach(func(name, _ gjson.Result) bool {
		if seen[name.Str] {
			err = fmt.Errorf("%s is repeated", name.Str)
		}
		seen[name.Str] = true
		return true
	})
	return err
}

// fields checks that the body has all of some members, and none of others.
func (r request) fields(required, refused []string) error {
	for _, name := range required {
		if !r.body.Get(name).Exists() {
			return fmt.Errorf("%s: Field required", name)
		}
	}
	for _, name := range refused {
		if r.body.Get(name).Exists() {
			return fmt.Errorf("%s: Extra inputs are not permitted", name)
		}
	}
	return nil
}

// asIs is a call whose body suits the scripted model.
func (r request) asIs(path string) inference {
	return inference{asked: r.body.Get("model").Str, path: path, body: r.body.Raw}
}

// with returns the body with more members. The scripted model takes the first of a name.
func (r request) with(members string) string { return "{" + members + "," + r.body.Raw[1:] }

func readMessages(r request, base string) (inference, error) {
	if r.Header.Get("Anthropic-Version") != "2023-06-01" {
		return inference{}, errors.New("anthropic-version: header is required")
	}
	refused := []string{"anthropic_version", "anthropic_beta"}
	switch strings.TrimSuffix(r.RequestURI, "?beta=true") {
	case base + "/v1/messages":
		return r.asIs("/v1/messages"), r.fields([]string{"model", "messages", "max_tokens"}, refused)
	case base + "/v1/messages/count_tokens":
		return r.asIs(countPath), r.fields([]string{"model", "messages"}, refused)
	}
	return inference{}, errPath
}

func readMantle(r request) (inference, error) {
	call, err := readMessages(r, "/anthropic")
	if err == nil && !strings.HasPrefix(call.asked, "anthropic.claude-") {
		return call, fmt.Errorf("the model %q does not exist", call.asked)
	}
	return call, err
}

func readResponses(r request, targets ...string) (inference, error) {
	if !slices.Contains(targets, r.RequestURI) {
		return inference{}, errPath
	}
	return r.asIs("/v1/responses"), r.fields([]string{"model", "input"}, []string{"messages", "max_tokens"})
}

// contextWindow is that of the chat server's models. It is too small for what opencode asks by default.
const contextWindow = 30_000

func readChat(r request) (inference, error) {
	if r.RequestURI != "/v1/chat/completions" {
		return inference{}, errPath
	}
	if r.body.Get("max_tokens").Int() >= contextWindow {
		return inference{}, errors.New("max_tokens is too large for the model's context")
	}
	refused := []string{"input", "system"}
	if !r.body.Get("stream").Bool() {
		refused = append(refused, "stream_options")
	}
	return r.asIs(r.RequestURI), r.fields([]string{"model", "messages"}, refused)
}

var (
	bedrockTarget = regexp.MustCompile(`^/model/([^/?]+)/(invoke|invoke-with-response-stream)$`)
	// Current models are served only through an inference profile: one of the region's area, or the account's own.
	systemProfile  = regexp.MustCompile(`^(?:eu|global)\.anthropic\.(claude-[a-z0-9-]+?)(?:-v1(?::0)?)?$`)
	accountProfile = regexp.MustCompile(`^arn:aws:bedrock:` + AWSRegion + `:\d{12}:application-inference-profile/\w+$`)
)

// ProfileModel is the model behind any of the account's own inference profiles on Bedrock.
const ProfileModel = "claude-sonnet-5-5"

func readBedrock(r request) (inference, error) {
	parts := bedrockTarget.FindStringSubmatch(r.RequestURI)
	if parts == nil {
		return inference{}, errPath
	}
	id, _ := url.PathUnescape(parts[1])
	name := ProfileModel
	if profile := systemProfile.FindStringSubmatch(id); profile != nil {
		name = profile[1]
	} else if !accountProfile.MatchString(id) {
		return inference{}, fmt.Errorf("the provided model identifier %q is invalid", id)
	}
	if r.body.Get("anthropic_version").Str != "bedrock-2023-05-31" {
		return inference{}, errors.New("anthropic_version is not Bedrock's")
	}
	body := r.with(fmt.Sprintf(`"model":%q,"stream":%t`, name, parts[2] != "invoke"))
	err := r.fields([]string{"messages", "max_tokens"}, []string{"model", "stream"})
	return inference{asked: id, path: "/v1/messages", body: body}, err
}

var vertexTarget = regexp.MustCompile(`^/v1/projects/` + Project + `/locations/` + GoogleRegion +
	`/publishers/anthropic/models/(count-tokens|claude-[a-z0-9-]+(?:@\d{8})?):(rawPredict|streamRawPredict)$`)

func readVertex(r request) (inference, error) {
	parts := vertexTarget.FindStringSubmatch(r.RequestURI)
	if parts == nil {
		return inference{}, errPath
	}
	if r.body.Get("anthropic_version").Str != "vertex-2023-10-16" {
		return inference{}, errors.New("anthropic_version is not Vertex's")
	}
	if parts[1] == "count-tokens" {
		return r.asIs(countPath), r.fields([]string{"model", "messages"}, nil)
	}
	if r.body.Get("stream").Bool() != (parts[2] == "streamRawPredict") {
		return inference{}, errors.New("stream does not agree with the method")
	}
	body := r.with(fmt.Sprintf(`"model":%q`, strings.Replace(parts[1], "@", "-", 1)))
	err := r.fields([]string{"messages", "max_tokens"}, []string{"model", "anthropic_beta"})
	return inference{asked: parts[1], path: "/v1/messages", body: body}, err
}
