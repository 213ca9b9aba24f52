package timetable

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Typed is a cron line at the start of a chat message, with what follows it.
type Typed struct {
	// Line has five fields with single spaces, or is a word such as @daily.
	Line string
	// Zone is empty unless something that is meant as one stands beside the line.
	Zone string
	Rest string
}

const (
	lineFields = 5
	// maxWords bounds the words that are read for a line and its zone, with stray marks among them.
	maxWords = 16

	value = `(?:\d+|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)`
	part  = `(?:[*?]|` + value + `(?:-` + value + `)?)(?:/\d+)?`
)

var (
	// unmangled undoes what chat clients and keyboards make of a cron line. Italics come back as underscores.
	unmangled = strings.NewReplacer(
		"\\", "", "`", "", `"`, "", "'", "", "“", "", "”", "", "‘", "", "’", "", "\u200b", "", "\ufeff", "",
		"_", "*", "∗", "*", "＊", "*", "✱", "*", "⁎", "*", "--", "-", "–", "-", "—", "-", "−", "-",
	)
	field      = regexp.MustCompile(`^` + part + `(?:,` + part + `)*$`)
	descriptor = regexp.MustCompile(`^@(?:hourly|daily|midnight|weekly|monthly|yearly|annually)$`)
	// starred is a word's leading stars, what is between, and its trailing stars.
	starred  = regexp.MustCompile(`^(\**)(.*?)(\**)$`)
	fenceTag = regexp.MustCompile("^```(?:cron|crontab|text|sh|bash)\\s")
	zoneKey  = regexp.MustCompile(`(?i)^(?:CRON_)?TZ=`)
)

// Cut reads a cron line off the start of a text. Bold and italics pair up a line's asterisks, and clients then double
// them, drop the spaces between them or add more around the line. Each reading of those is tried until one gives five
// fields.
func Cut(text string) (Typed, bool) {
	text = fenceTag.ReplaceAllString(strings.TrimSpace(text), "``` ")
	var t Typed
	t.Zone, text = cutZone(text)
	for _, read := range []func(string) []string{runsAsOne, starsApart} {
		line, rest, ok := cutLine(text, read)
		if !ok {
			continue
		}
		t.Line = line
		if t.Zone == "" {
			t.Zone, rest = cutZone(rest)
		}
		t.Rest = dropClosingMarks(text[:len(text)-len(rest)], rest)
		return t, true
	}
	return Typed{}, false
}

func cutLine(text string, read func(word string) []string) (line, rest string, ok bool) {
	var fields []string
	for range maxWords {
		var word string
		word, text = cutWord(text)
		word = strings.TrimRight(strings.ToLower(unmangled.Replace(word)), ":,;")
		if name := strings.Trim(word, "*"); len(fields) == 0 && descriptor.MatchString(name) {
			return name, text, true
		}
		fields = append(fields, read(word)...)
		if len(fields) > lineFields || slices.ContainsFunc(fields, isNoField) {
			break
		}
		if len(fields) == lineFields {
			return strings.Join(fields, " "), text, !beginsWithField(text)
		}
	}
	return "", "", false
}

func isNoField(s string) bool { return !field.MatchString(s) }

// beginsWithField finds a sixth field on the same line, as in a form that has seconds. A plain number or name there
// is taken for the start of the task.
func beginsWithField(text string) bool {
	line, _, _ := strings.Cut(text, "\n")
	word, _ := cutWord(line)
	word = strings.ToLower(unmangled.Replace(word))
	return field.MatchString(word) && strings.ContainsAny(word, "*?/-")
}

// runsAsOne takes a run of stars for one, and stars beside a value for emphasis.
func runsAsOne(word string) []string {
	inner := strings.Trim(word, "*")
	switch {
	case word == "":
		return nil
	case inner == "":
		return []string{"*"}
	case inner[0] == '/':
		return []string{"*" + inner}
	}
	return []string{inner}
}

// starsApart takes each star for a field whose spaces were lost.
func starsApart(word string) []string {
	parts := starred.FindStringSubmatch(word)
	if parts == nil {
		return []string{word}
	}
	before, inner, after := parts[1], parts[2], parts[3]
	if strings.HasPrefix(inner, "/") {
		before, inner = strings.TrimPrefix(before, "*"), "*"+inner
	}
	return slices.Concat(strings.Split(before, ""), strings.Fields(inner), strings.Split(after, ""))
}

// cutZone takes "Europe/Berlin", "in Europe/Berlin" or "TZ=Europe/Berlin" off the start of a text.
func cutZone(text string) (zone, rest string) {
	word, rest := cutWord(text)
	for range maxWords {
		if word == "" || strings.Trim(word, "`") != "" && !strings.EqualFold(word, "in") {
			break
		}
		word, rest = cutWord(rest)
	}
	word = strings.ReplaceAll(strings.Trim(word, "`*_\"'()[]:,;."), `\`, "")
	if key := zoneKey.FindString(word); key != "" {
		return word[len(key):], rest
	}
	if meantAsZone.MatchString(word) {
		return word, rest
	}
	return "", text
}

// dropClosingMarks removes the end of a code block that the line stood in, and a dash or a colon before the task.
func dropClosingMarks(line, rest string) string {
	if strings.Count(line, "```")%2 == 1 {
		rest = strings.Replace(rest, "```", "", 1)
	}
	for {
		word, after := cutWord(rest)
		if !slices.Contains([]string{"`", "-", "--", "–", "—", ":"}, word) {
			return strings.TrimSpace(rest)
		}
		rest = after
	}
}

// cutWord leaves the space after the word in rest.
func cutWord(text string) (word, rest string) {
	text = strings.TrimLeftFunc(text, unicode.IsSpace)
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}
