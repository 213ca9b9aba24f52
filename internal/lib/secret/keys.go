package secret

import (
	"regexp"
	"slices"
	"strings"
)

// keyForm is a key's first letters, and a pattern for its rest.
type keyForm struct{ start, rest string }

const githubToken = `[\w.-]{36,}`

var keyForms = []keyForm{
	{"sk-", `(?:(?:ant|proj|svcacct)-[\w-]{16,}|[A-Za-z0-9]{32,})`},
	{"parley_", `[A-Z2-7]{26}`},
	{"ghp_", githubToken}, {"ghs_", githubToken}, {"gho_", githubToken}, {"ghu_", githubToken},
	{"github_pat_", `\w{22,}`},
}

func anyKey() string {
	var patterns []string
	for _, form := range keyForms {
		patterns = append(patterns, form.start+form.rest)
	}
	return strings.Join(patterns, "|")
}

// hasKeyStart spares most texts the pattern, which is far slower.
func hasKeyStart(s string) bool {
	return slices.ContainsFunc(keyForms, func(form keyForm) bool { return strings.Contains(s, form.start) })
}

var (
	providerKey = regexp.MustCompile(`(^|[^A-Za-z0-9])(?:` + anyKey() + `)`)
	mention     = regexp.MustCompile(`<@[^>]*>`)
	longRun     = regexp.MustCompile(`[A-Za-z0-9]{16,}`)
	commitID    = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// MaskKeys hides what has the form of a provider's API key or a token of Parley's, whoever's it is.
func MaskKeys(s string) string {
	if !hasKeyStart(s) {
		return s
	}
	return providerKey.ReplaceAllString(s, "${1}"+Mark)
}

// MayBeKey is a looser test, for someone who has just been asked for a key. It passes over
// what people paste all day: links, paths, commits, UUIDs and the names of branches.
func MayBeKey(s string) bool {
	words := strings.Fields(mention.ReplaceAllString(s, " "))
	return MaskKeys(s) != s || slices.ContainsFunc(words, func(word string) bool {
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
