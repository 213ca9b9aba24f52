package markdown

import (
	"regexp"
	"strings"
)

var (
	// pastedLink is a web address, up to what ends one in prose or in a Markdown link.
	pastedLink = regexp.MustCompile("((?i:https?)://[^\\s\\pZ\\pC<>()\\[\\]\"`*|]+)")
	unescape   = strings.NewReplacer(`\`, "", "&amp;", "&")
)

// Links lists the web addresses that a text has outside code and quotes, in order and once each.
func Links(s string) (links []string) {
	listed := map[string]bool{}
	for _, at := range Find(s, pastedLink, false) {
		link := strings.TrimRight(unescape.Replace(s[at.Start:at.End]), ".,;:!?'_~")
		if !listed[link] {
			listed[link] = true
			links = append(links, link)
		}
	}
	return links
}
