package store

import (
	"regexp"
	"strings"
)

// Listed joins words for an entry's detail.
func Listed[T ~string](words []T) string {
	all := make([]string, len(words))
	for i, word := range words {
		all[i] = string(word)
	}
	return strings.Join(all, ", ")
}

// Earlier releases wrote lists and maps as Go prints them.
var (
	printedMarks      = regexp.MustCompile(`marks map\[([^\]]*)\]`)
	printedIdentities = regexp.MustCompile(` \[([^\]]*)\]`)
	printedList       = regexp.MustCompile(`(linked to|with the scopes|for the agents) \[([^\]]*)\]`)
)

// Worded gives an entry's detail as it would be written today. The log itself cannot be changed.
func Worded(action AuditAction, detail string) string {
	switch action {
	case PolicyChanged:
		return reword(printedMarks, detail, func(match []string) string {
			return "marks " + strings.ReplaceAll(Listed(strings.Fields(match[1])), ":", " as ")
		})
	case RolesChanged:
		return reword(printedIdentities, detail, func(match []string) string {
			if match[1] == "" {
				return ""
			}
			return " (" + Listed(strings.Fields(match[1])) + ")"
		})
	case Granted:
		detail = strings.Replace(detail, "for the agents []", "for every agent", 1)
		return reword(printedList, detail, func(match []string) string {
			return match[1] + " " + Listed(strings.Fields(match[2]))
		})
	default:
		return detail
	}
}

func reword(pattern *regexp.Regexp, text string, word func(match []string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(found string) string { return word(pattern.FindStringSubmatch(found)) })
}
