package config

import (
	"regexp"
	"strings"
)

var domainName = regexp.MustCompile(`^(?i)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)

// previewDomain leaves room in a host's 253 characters for a preview's own label.
func (v value) previewDomain() string {
	valid := func(name string) bool { return len(name) <= 200 && domainName.MatchString(name) }
	return strings.ToLower(v.check(valid, "is not a domain; give only the name, such as preview.example.com"))
}
