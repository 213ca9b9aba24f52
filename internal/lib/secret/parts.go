package secret

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
)

// CanMask reports whether a Masker hides a value. It does not hide one that is short, or made of common words.
func CanMask(value string) bool { return !isPlaceholder(value) }

var (
	// armor is the first or last line of a PEM block, which is the same for every key.
	armor = regexp.MustCompile(`^-----[A-Z0-9 ]+-----$`)
	// secretMember matches the members of a JSON key file that are no mere labels.
	secretMember = regexp.MustCompile(`(?i)key|token|secret|password|auth$`)
)

// Parts gives a secret, and the pieces of it that programs print apart: each line, the password of a URL, and the keys
// in a JSON object.
func Parts(value string) []string {
	parts := []string{value}
	if address, err := url.Parse(value); err == nil {
		if password, ok := address.User.Password(); ok {
			parts = append(parts, password)
		}
	}
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(value), &members) == nil {
		parts = append(parts, memberParts(members)...)
	}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if line != value && !armor.MatchString(line) {
			parts = append(parts, line)
		}
	}
	return parts
}

func memberParts(members map[string]json.RawMessage) (parts []string) {
	for name, raw := range members {
		var text string
		var inner map[string]json.RawMessage
		switch {
		case json.Unmarshal(raw, &inner) == nil:
			parts = append(parts, memberParts(inner)...)
		case secretMember.MatchString(name) && json.Unmarshal(raw, &text) == nil:
			parts = append(parts, Parts(text)...)
		}
	}
	return parts
}
