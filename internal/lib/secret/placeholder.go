package secret

import (
	"slices"
	"strings"
)

// shortest is the length below which a value turns up in ordinary text by chance.
const shortest = 8

// placeholderWords make up the values that people enter where a server asks for a key but checks none, and the
// passwords that local servers come with.
var placeholderWords = strings.Fields(`
	any anything api apikey change changeme default dummy empty example fake here ignored key litellm llama llamacpp
	lm lmstudio local localai localhost me minioadmin my na need needed no none not nothing notneeded null ollama
	optional parley password placeholder postgres postgresql required set sk something studio test testing undefined
	unnecessary unused used vllm whatever your`)

// isPlaceholder reports whether a configured value is no secret, such as "x", "none" or "not-needed".
// Masking such a value would hide nothing, and would damage every text that has the same letters.
func isPlaceholder(value string) bool {
	if len(value) < shortest || strings.Trim(value, value[:1]) == "" {
		return true
	}
	words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune("-_ ", r) })
	for _, word := range words {
		if !slices.Contains(placeholderWords, word) {
			return false
		}
	}
	return true
}
