package providertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"parley/internal/gateway/model"
)

// Settings lead to the stand-in, with a key.
func (p *Provider) Settings() model.Settings {
	s := model.Settings{Provider: model.Provider(p.kind), Kind: p.kind, BaseURL: p.URL, APIKey: Key}
	switch p.kind {
	case model.KindOpenAI:
		s.BaseURL += "/v1"
	case model.KindChat:
		s.BaseURL += "/v1"
		s.ContextWindow = contextWindow
	case model.KindBedrock, Mantle:
		s.Kind = model.KindBedrock
		s.Region = AWSRegion
		s.Mantle = p.kind == Mantle
	case model.KindVertex:
		s.Region = GoogleRegion
		s.Project = Project
		s.APIKey = ""
		s.Bearer = Key
	}
	return s
}

// ChainSettings have no key, and put Env into this process. The test cannot be parallel.
func (p *Provider) ChainSettings() model.Settings {
	for _, variable := range p.Env() {
		name, value, _ := strings.Cut(variable, "=")
		p.t.Setenv(name, value)
	}
	s := p.Settings()
	s.APIKey = ""
	s.Bearer = ""
	return s
}

// YAML is the stand-in as one of the configuration's providers. A cloud has no key there, so the server needs Env.
func (p *Provider) YAML() string {
	s := p.Settings()
	fields := fmt.Sprintf("kind: %s, base_url: %q", s.Kind, s.BaseURL)
	if !HasChain(s.Kind) {
		fields += ", api_key: " + Key
	}
	if s.Region != "" {
		fields += ", region: " + s.Region
	}
	if s.Project != "" {
		fields += ", project: " + s.Project
	}
	if s.ContextWindow > 0 {
		fields += fmt.Sprint(", context_window: ", s.ContextWindow)
	}
	if s.Mantle {
		fields += ", mantle: true"
	}
	return "{" + fields + "}"
}

// Env leads the cloud's chain to the stand-in's token service, past any credentials that the machine has, and keeps
// it from the metadata addresses.
func (p *Provider) Env() []string {
	switch p.kind {
	case model.KindBedrock, Mantle:
		return []string{
			"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
			"AWS_ACCESS_KEY_ID=", "AWS_ACCESS_KEY=", "AWS_PROFILE=", "AWS_DEFAULT_PROFILE=",
			"AWS_WEB_IDENTITY_TOKEN_FILE=", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=",
			"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=", "AWS_CONTAINER_AUTHORIZATION_TOKEN=" + hostSecret,
			"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + p.URL + "/credentials/aws",
		}
	case model.KindVertex:
		path := filepath.Join(p.t.TempDir(), "service-account.json")
		if err := os.WriteFile(path, p.serviceAccount(), 0o600); err != nil {
			p.t.Fatal(err)
		}
		return []string{"GOOGLE_APPLICATION_CREDENTIALS=" + path}
	case model.KindFoundry, model.KindAzure:
		return []string{
			"AZURE_TOKEN_CREDENTIALS=ManagedIdentityCredential", "IDENTITY_SERVER_THUMBPRINT=",
			"IDENTITY_ENDPOINT=" + p.URL + "/credentials/azure", "IDENTITY_HEADER=" + hostSecret,
		}
	}
	return nil
}

// HasChain reports whether a kind is a cloud, whose SDK finds credentials when the settings have none.
func HasChain(k model.Kind) bool {
	return k == model.KindBedrock || k == model.KindVertex || k == model.KindFoundry || k == model.KindAzure
}
