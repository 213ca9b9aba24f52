package model

import (
	"net/http"
	"net/url"

	"parley/internal/gateway/model/chain"
)

func foundryLogin(s Settings) Login {
	entra := cloudToken{s.keep(chain.Azure("https://ai.azure.com/.default"))}
	return Login{
		Protocol: messages{},
		Endpoint: modelInBody{Endpoint: withPath(s.BaseURL, "/anthropic"), names: s.Models},
		SignIn:   s.signIn("X-Api-Key", entra),
	}
}

func azureLogin(s Settings) Login {
	var endpoint Endpoint = withPath(s.BaseURL, "/openai/v1")
	if s.APIVersion != "" {
		endpoint = versioned{base: withPath(s.BaseURL, "/openai"), version: s.APIVersion}
	}
	entra := cloudToken{s.keep(chain.Azure("https://cognitiveservices.azure.com/.default"))}
	return Login{
		Protocol: responses{},
		Endpoint: modelInBody{Endpoint: endpoint, names: s.Models},
		SignIn:   s.signIn("Api-Key", entra),
	}
}

// versioned is one of Azure's dated APIs.
type versioned struct {
	base    baseURL
	version string
}

func (v versioned) address(r *http.Request) error {
	r.URL.RawQuery = url.Values{"api-version": {v.version}}.Encode()
	return v.base.address(r)
}
