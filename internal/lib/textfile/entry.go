package textfile

import (
	"regexp"
	"strconv"
	"strings"
)

// Entry is a key to add to a YAML file. It has a Value, a List or Entries.
type Entry struct {
	Key     string
	Value   string
	List    []string
	Entries []Entry
	// Optional makes the entry give way if the file has that key.
	Optional bool
}

// Under puts entries below a key.
func Under(key string, entries ...Entry) Entry { return Entry{Key: key, Entries: entries} }

// Lines spells the entry as YAML's indented lines.
func (e Entry) Lines() []string {
	if e.List == nil && e.Entries == nil {
		return []string{scalar(e.Key) + ": " + scalar(e.Value)}
	}
	lines := []string{scalar(e.Key) + ":"}
	for _, item := range e.List {
		lines = append(lines, "  - "+scalar(item))
	}
	for _, inner := range e.Entries {
		for _, line := range inner.Lines() {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

// member spells the entry for a mapping in braces, so that a file in JSON stays JSON.
func (e Entry) member() string {
	var parts []string
	for _, item := range e.List {
		parts = append(parts, quoted(item))
	}
	for _, inner := range e.Entries {
		parts = append(parts, inner.member())
	}
	switch {
	case e.List != nil:
		return quoted(e.Key) + ": [" + strings.Join(parts, ", ") + "]"
	case e.Entries != nil:
		return quoted(e.Key) + ": {" + strings.Join(parts, ", ") + "}"
	}
	return quoted(e.Key) + ": " + quoted(e.Value)
}

var (
	plainWord = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
	keyword   = regexp.MustCompile(`^(null|true|false|yes|no|on|off|y|n)$`)
)

func scalar(text string) string {
	if plainWord.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return quoted(text)
}

// quoted is ASCII, which reads the same whatever else a line holds.
func quoted(text string) string { return strconv.QuoteToASCII(text) }
