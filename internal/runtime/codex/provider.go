package codex

import (
	"fmt"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
)

// providerSettings are the lines of the configuration that lead to the gateway. Azure's forms of address and key are
// the gateway's concern.
func providerSettings(spec runtime.Spec) string {
	settings := fmt.Sprintf("name = %q", providerName(spec.Provider))
	if spec.ModelURL != "" {
		settings += fmt.Sprintf("\nbase_url = %q", spec.ModelURL)
	}
	return settings
}

// providerName is what Codex calls the gateway. Only under these two names does it have the provider compact a
// history, which keeps the model's reasoning. Under another it asks the model for a summary.
func providerName(mode model.Mode) string {
	switch {
	case !mode.Compacts:
		return "parley"
	case mode.Kind == model.KindAzure:
		return "Azure"
	}
	return "OpenAI"
}
