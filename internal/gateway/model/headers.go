package model

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A cloud or a proxy takes its payer, its route or its terms from headers of its own, which no list could foresee.
// So only those that the programs need go out.
var (
	passedHeaders = []string{
		"Accept", "Content-Type", "User-Agent", "X-App", "X-Client-Request-Id",
		"Anthropic-Beta", "Anthropic-Version", "Anthropic-Dangerous-Direct-Browser-Access",
		"Openai-Beta", "Originator", "Version", "Session-Id", "Thread-Id", "X-Openai-Subagent",
	}
	passedPrefixes = []string{"X-Stainless-", "X-Claude-Code-", "X-Codex-", "X-Openai-Internal-Codex-Responses-"}
)

// excludingPrefix begins the headers that have OpenAI leave fields out of its answer, which could be the figures.
const excludingPrefix = "X-Codex-Exclude"

// proxyFields are those by which a proxy such as LiteLLM lets a request's body choose the host or the payer.
var proxyFields = []string{"api_base", "base_url", "api_key", "extra_headers", "user_config", "fallbacks"}

// dropCallersChoices leaves a request no header and no query that could change who pays or where it goes.
func dropCallersChoices(r *http.Request) {
	maps.DeleteFunc(r.Header, func(name string, _ []string) bool {
		begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		passed := slices.Contains(passedHeaders, name) || slices.ContainsFunc(passedPrefixes, begins)
		return !passed || begins(excludingPrefix)
	})
	kept := &url.URL{Path: r.URL.Path}
	if r.URL.Query().Get("beta") == "true" {
		kept.RawQuery = "beta=true"
	}
	r.URL = kept
}
