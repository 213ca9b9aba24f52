package secret

import (
	"regexp"
	"slices"
	"strings"
)

var keyForms = []string{
	`sk-(?:(?:ant|proj|svcacct)-[\w-]{16,}|[A-Za-z0-9]{32,})`,
	`parley_[A-Z2-7]{26}`,
	`gh[psou]_[\w.-]{36,}`,
	`github_pat_\w{22,}`,
}

var (
	providerKey = regexp.MustCompile(`(^|[^A-Za-z0-9])(?:` + strings.Join(keyForms, "|") + `)`)
	mention     = regexp.MustCompile(`<@[^>]*>`)
	longRun     = regexp.MustCompile(`[A-Za-z0-9]{16,}`)
	commitID    = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// MaskKeys hides what has the form of a provider's API key or a token of Parley's, whoever's it is.
func MaskKeys(s string) string { return providerKey.ReplaceAllString(s, "${1}"+Mark) }

// MayBeKey is a looser test, for someone who has just been asked for a key. It passes over
// what people paste all day: links, paths, commits, UUIDs and the names of branches.
func MayBeKey(s string) bool {
	words := strings.Fields(mention.ReplaceAllString(s, " "))
	return providerKey.MatchString(s) || slices.ContainsFunc(words, func(word string) bool {
		word = strings.Trim(word, "`*_~\"'“”.,")
		if strings.HasPrefix(word, "sk-") && (len(words) == 1 || hasDigit(word)) {
			return true
		}
		return !strings.Contains(word, "/") && slices.ContainsFunc(longRun.FindAllString(word, -1), func(run string) bool {
			return hasDigit(run) && strings.Trim(run, "0123456789") != "" && !commitID.MatchString(run)
		})
	})
}

func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }
