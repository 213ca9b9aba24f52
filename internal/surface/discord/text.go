package discord

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
)

var (
	mention = regexp.MustCompile(`(<@[!&]?\d+>)`)
	// token matches what Discord shows as a name or a time. Its groups are the whole, the opening mark and the value.
	token = regexp.MustCompile(`(<(@[!&]?|#|t:|a?:|/)([^<>:\n]+)(?::\w+)?>)`)
)

// spellOut writes each token outside code as people see it. People are named if they are among those given.
func (c decoder) spellOut(text string, people gjson.Result) string {
	return markdown.Replace(text, markdown.Find(text, token, true), func(found string) string {
		parts := token.FindStringSubmatch(found)
		return cmp.Or(c.spell(parts[2], parts[3], people), found)
	})
}

// spell returns "" for a token that it cannot name.
func (c decoder) spell(mark, value string, people gjson.Result) string {
	switch mark {
	case ":", "a:":
		return ":" + value + ":"
	case "/":
		return "/" + value
	case "t:":
		seconds, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			return ""
		}
		return time.Unix(seconds, 0).UTC().Format(time.DateTime + " MST")
	case "#":
		return marked("#", c.channelName(value))
	case "@&":
		return marked("@", strings.TrimPrefix(c.role(value).Get("name").Str, "@"))
	}
	return marked("@", person(byID(people, value)).Name)
}

// marked puts a mark before a text, unless the text is empty.
func marked(mark, text string) string {
	if text == "" {
		return ""
	}
	return mark + text
}

// mentioned says whom a mention names. People often pick a bot's own role for the bot.
func (c decoder) mentioned(tag string) (named []chat.PersonID, group bool) {
	id := strings.Trim(tag, "<@!&>")
	if tag[2] == '&' {
		id = c.role(id).Get("tags.bot_id").Str
	}
	if id == "" {
		return nil, false
	}
	return []chat.PersonID{chat.PersonID(id)}, false
}

// byID finds an object in a list.
func byID(list gjson.Result, id string) gjson.Result {
	for _, item := range list.Array() {
		if item.Get("id").Str == id {
			return item
		}
	}
	return gjson.Result{}
}

var (
	block    = regexp.MustCompile("(?ms)\n?```.+?```\n?|^>>> .*|(?:^> [^\n]*\n)+")
	language = regexp.MustCompile(`^[\w+#.-]*\n`)
)

// commonMark rewrites the blocks that end elsewhere on Discord. There a quote ends with its last marked line,
// ">>>" quotes all that follows, and a fence needs no line of its own.
func commonMark(text string) string {
	return block.ReplaceAllStringFunc(text, func(found string) string {
		if rest, ok := strings.CutPrefix(found, ">>> "); ok {
			return markdown.Quote(rest)
		}
		if found[0] == '>' {
			return found + "\n"
		}
		fenced := strings.Trim(found, "\n")
		code := fenced[3 : len(fenced)-3]
		if !strings.Contains(code, "\n") {
			return found
		}
		if !language.MatchString(code) {
			code = "\n" + code
		}
		return "\n```" + strings.TrimSuffix(code, "\n") + "\n```\n"
	})
}
