package slack

import (
	"cmp"
	"regexp"
	"strings"

	"parley/internal/domain/chat"
)

var (
	// token is Slack's mark for a mention or a link. Only a date's format has spaces.
	token     = regexp.MustCompile(`<(!date\^[^<>|]+|[^<>|\s]+)(?:\|([^<>]*))?>`)
	codeBlock = regexp.MustCompile("(?s) *```\n?(.+?)\n?``` *\n?")
	unescaper = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
)

// fromMrkdwn leaves emphasis as it was typed, since the same marks are globs and names in code.
func fromMrkdwn(s string) string {
	s = token.ReplaceAllStringFunc(s, func(t string) string {
		m := token.FindStringSubmatch(t)
		return fromToken(m[1], m[2])
	})
	// Slack's fences need no lines of their own.
	var out strings.Builder
	end := 0
	for _, m := range codeBlock.FindAllStringSubmatchIndex(s, -1) {
		before := s[end:m[0]]
		if before != "" && !strings.HasSuffix(before, "\n") {
			before += "\n"
		}
		out.WriteString(before + "```\n" + s[m[2]:m[3]] + "\n```\n")
		end = m[1]
	}
	return strings.TrimSpace(unescaper.Replace(out.String() + s[end:]))
}

func fromToken(target, label string) string {
	scheme, bare, _ := strings.Cut(target, ":")
	switch {
	case target[0] == '@':
		return chat.PersonID(target[1:]).Mention()
	case target[0] == '#':
		// The label may be the name of a private channel, which Slack hides from those who are not in it.
		return channelRef(target[1:])
	case strings.HasPrefix(target, groupMark):
		return cmp.Or(label, groupRef(target[len(groupMark):]))
	case target[0] == '!':
		return cmp.Or(label, "@"+target[1:])
	case label != strings.TrimPrefix(bare, "//"):
		return link(label, target)
	case scheme == "https":
		// Slack shortens a pasted address in this way.
		return target
	default:
		// Slack made this link by itself, of a name such as main.py.
		return label
	}
}

const groupMark = "!subteam^"

// channelRef and groupRef stay in a message's text until NameReferences has looked them up.
func channelRef(id string) string { return "<#" + id + ">" }
func groupRef(id string) string   { return "<" + groupMark + id + ">" }

func link(label, address string) string {
	if label == "" || address == "" || label == address {
		return cmp.Or(address, label)
	}
	return "[" + label + "](" + address + ")"
}

// wrapped matches a message that is one code span, or a code block with a mention and a command.
var wrapped = regexp.MustCompile("^\\s*(?:`([^`\n]+)`|```\\s*(<@[^`\n]*> *![^`]+)```)\\s*$")

// unwrap undoes the code style that a message has when it was copied from instructions.
func unwrap(m *message) {
	if found := wrapped.FindStringSubmatch(m.Text); found != nil && strings.Contains(m.Text, "<@") {
		m.Text = found[1] + found[2]
		m.Blocks = nil
	}
}

// quotedOrCode matches what a mention does not count in.
var quotedOrCode = regexp.MustCompile("(?s)```.+?```|`[^`\n]+`|(?m:^&gt;&gt;&gt;.*)|(?m:^&gt;[^\n]*)")

// mrkdwnMentions lists who is named outside code and quotes.
func mrkdwnMentions(s string) (ids []string) {
	for _, t := range token.FindAllStringSubmatch(quotedOrCode.ReplaceAllString(s, ""), -1) {
		if id, ok := strings.CutPrefix(t[1], "@"); ok {
			ids = append(ids, id)
		}
	}
	return ids
}
