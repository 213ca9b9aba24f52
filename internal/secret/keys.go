package secret

import (
	"regexp"
	"strings"
)

var (
	providerKey = regexp.MustCompile(`\bsk-(?:(?:ant|proj|svcacct)-[\w-]{16,}|[A-Za-z0-9]{32,})`)
	shortKey    = regexp.MustCompile(`\bsk-[\w-]{6,}`)
	oneToken    = regexp.MustCompile("^(?:<@[^>]*>|[\\s`\"“”])*([\\w#-]{24,})[\\s`\"“”]*$")
	commitID    = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// MaskKeys hides what has the form of a provider's API key, whoever's it is.
func MaskKeys(s string) string { return providerKey.ReplaceAllString(s, Mark) }

// MayBeKey is a looser test, for a message from someone who has just been asked for a key.
func MayBeKey(s string) bool {
	if m := oneToken.FindStringSubmatch(s); m != nil && strings.ContainsAny(m[1], "0123456789") && !commitID.MatchString(m[1]) {
		return true
	}
	return shortKey.MatchString(s)
}
