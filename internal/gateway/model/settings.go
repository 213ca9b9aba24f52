package model

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
)

// Provider names a model provider. Stored logins go by this name.
type Provider string

// These two names imply their kind.
const (
	Anthropic Provider = "anthropic"
	OpenAI    Provider = "openai"
)

// Kind is a way to reach a model: a wire format, a form of address and a sign-in.
type Kind string

// The kinds of provider.
const (
	KindAnthropic Kind = "anthropic"
	KindOpenAI    Kind = "openai"
	KindBedrock   Kind = "bedrock"
	KindVertex    Kind = "vertex"
	KindFoundry   Kind = "foundry"
	KindAzure     Kind = "azure"
	KindChat      Kind = "chat"
)

// Settings are what the configuration, or a person, says about a provider.
type Settings struct {
	Provider Provider
	// Kind is empty if the provider's name implies it.
	Kind Kind
	// BaseURL is empty for the vendor's own address.
	BaseURL string
	// APIKey is sent as the kind's own API wants it. Without one, Bearer is sent as a bearer token. With neither, a
	// cloud's credentials come from its SDK's chain, and any other kind is called without a credential.
	APIKey, Bearer string
	// Headers are added to each call.
	Headers map[string]string
	// Region is Bedrock's or Vertex's, Project is Vertex's, and APIVersion is Azure's.
	Region, Project, APIVersion string
	// Models gives this provider's name for a model, where that is not the usual one. Programs and prices go by the
	// usual name.
	Models map[string]string
	// Mantle picks Bedrock's Mantle endpoint.
	Mantle bool
	// NoBetas keeps a program from using experimental parts of the API, which a proxy may refuse.
	NoBetas bool
	// ContextWindow is how many tokens the models of a chat provider take, or 0 if that is not known.
	ContextWindow int
}

// Mode is all that a program must know of a provider. A running program can move between providers of equal modes.
type Mode struct {
	Kind            Kind
	Region          string
	Mantle, NoBetas bool
	ContextWindow   int
	// Compacts is true where the provider itself compacts a history for Codex. A proxy may not know how.
	Compacts bool
}

// Mode returns how a program must speak to the provider.
func (s Settings) Mode() Mode {
	kind := cmp.Or(s.Kind, Kind(s.Provider))
	isOpenAI := kind == KindOpenAI && openAIAddress.MatchString(cmp.Or(s.BaseURL, openAIURL))
	return Mode{
		Kind:          kind,
		Compacts:      (isOpenAI || kind == KindAzure) && !s.NoBetas,
		Region:        s.Region,
		Mantle:        s.Mantle,
		NoBetas:       s.NoBetas,
		ContextWindow: s.ContextWindow,
	}
}

var (
	openAIAddress = regexp.MustCompile(`^https://([a-z]+\.)?api\.openai\.com(/|$)`)
	regionName    = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	// An older project's id begins with a domain and a colon.
	projectID = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*$`)
)

// Validate says what the settings lack for their kind, in the configuration's words.
func (s Settings) Validate() error {
	switch kind := s.Mode().Kind; kind {
	case KindBedrock:
		if !regionName.MatchString(s.Region) {
			return errors.New("the kind bedrock needs a region, such as us-east-1")
		}
	case KindVertex:
		if !regionName.MatchString(s.Region) {
			return errors.New("the kind vertex needs a region, such as global or us-east5")
		}
		if !projectID.MatchString(s.Project) {
			return errors.New("the kind vertex needs a project, by its id, such as acme-prod")
		}
	case KindFoundry, KindAzure, KindChat:
		if s.BaseURL == "" {
			return fmt.Errorf("the kind %s needs a base_url, such as %s", kind, exampleURLs[kind])
		}
	}
	return nil
}

var exampleURLs = map[Kind]string{
	KindFoundry: "https://NAME.services.ai.azure.com",
	KindAzure:   "https://NAME.openai.azure.com",
	KindChat:    "http://localhost:11434/v1",
}
