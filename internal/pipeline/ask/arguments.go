package ask

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
)

const (
	// These keep an approval within one message on every surface.
	maxShown, maxShownBytes = 20, 5000
	maxName, maxValue       = 60, 2000
	// maxChecked bounds the values of one argument that are looked for. Any more count as not found.
	maxChecked = 200
)

var formatMarks = map[string]event.Mark{"email": event.Recipient, "idn-email": event.Recipient, "uri": event.Host, "hostname": event.Host}

// marked is the values found at one place in a call. A list's items share a place.
type marked struct {
	name   string
	mark   event.Mark
	values []string
}

type marker struct {
	byRule map[string]event.Mark
	found  []marked
}

func (m *marker) walk(name string, value gjson.Result, p form.Part, mark event.Mark) {
	mark = cmp.Or(m.byRule[name], event.Mark(p.Get("x-parley-mark").Str), formatMarks[p.Get("format").Str], mark)
	switch {
	case value.IsArray():
		for _, item := range value.Array() {
			m.walk(name, item, p.Items(), mark)
		}
	case value.IsObject():
		value.ForEach(func(key, member gjson.Result) bool {
			m.walk(strings.TrimPrefix(name+"."+key.Str, "."), member, p.Property(key.Str), mark)
			return true
		})
	case slices.Contains(event.Marks, mark) && value.String() != "":
		i := slices.IndexFunc(m.found, func(f marked) bool { return f.name == name })
		if i < 0 {
			// Places past the limit share one, so that none goes unseen.
			if i = len(m.found); i < maxShown/2 {
				m.found = append(m.found, marked{name: name, mark: mark})
			} else {
				i, m.found[i-1].name = i-1, event.Others
			}
		}
		m.found[i].values = append(m.found[i].values, form.Shown(value))
	}
}

// Arguments lays a call out for people: the marked values first, each with a warning unless it is in what was said.
// schema may be nil.
func Arguments(object string, schema *form.Schema, byRule map[string]event.Mark, said []string) (all []event.Argument) {
	call, m := gjson.Parse(object), marker{byRule: byRule}
	m.walk("", call, schema.Root(), "")
	text := lower(strings.Join(said, "\n"))
	for _, f := range m.found {
		a := event.Argument{Name: f.name, Mark: f.mark, Value: strings.Join(f.values, ", ")}
		checked := 0
		unseen := slices.DeleteFunc(slices.Clone(f.values), func(v string) bool { checked++; return checked <= maxChecked && appears(v, f.mark, text) })
		if len(unseen) > 0 && len(f.values) == 1 {
			a.Warning = "Nobody here wrote this."
		} else if len(unseen) > 0 {
			a.Warning = "Nobody here wrote " + Cut(strings.Join(unseen, ", "), 150) + "."
		}
		all = append(all, a)
	}
	members := call.Map()
	for _, name := range schema.Root().Names() {
		all = addPlain(all, name, members)
	}
	for _, key := range call.Get("@keys").Array() {
		all = addPlain(all, key.Str, members)
	}
	return fit(all)
}

// addPlain adds a member once, unless it is a marked value that is there already.
func addPlain(all []event.Argument, name string, members map[string]gjson.Result) []event.Argument {
	value, left := members[name]
	delete(members, name)
	if !left || len(all) <= maxShown && !strings.Contains(value.Raw, "{") &&
		slices.ContainsFunc(all, func(a event.Argument) bool { return a.Name == name && a.Mark != "" }) {
		return all
	}
	return append(all, event.Argument{Name: name, Value: cmp.Or(form.Shown(value), value.Raw)})
}

// fit shares the room out, so that short values leave more for long ones.
func fit(all []event.Argument) []event.Argument {
	if more := len(all) - maxShown; more > 0 {
		all = append(all[:maxShown], event.Argument{Name: "…", Value: fmt.Sprintf("[cut: %d more arguments]", more)})
	}
	sizes := make([]int, len(all))
	for i, a := range all {
		sizes[i] = len(a.Value)
	}
	slices.Sort(sizes)
	room, share := maxShownBytes, maxValue
	for i, size := range sizes {
		if fair := room / (len(sizes) - i); size > fair {
			share = min(share, fair)
			break
		}
		room -= size
	}
	for i, a := range all {
		all[i].Name, all[i].Value = chat.Clip(chat.Visible(chat.Clip(a.Name, maxName)), maxName), Cut(a.Value, min(share, max(2*len(a.Value), 40)))
	}
	return all
}

// Cut makes text fit a line of a card, and marks what it leaves out.
func Cut(text string, limit int) string {
	shown := chat.Visible(chat.Clip(text, 2*limit))
	if len(shown) <= limit {
		return shown
	}
	return fmt.Sprintf("%s [cut: %d bytes in all]", chat.Clip(shown, limit), len(text))
}

var figure = regexp.MustCompile(`\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?`)

var clock = regexp.MustCompile(`\d:\d`)

// lower folds only ASCII, since some other letters would fold into it.
func lower(s string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, s)
}

// appears reports whether a value stands whole in a lower-case text, and not as a part of a longer one.
func appears(value string, mark event.Mark, text string) bool {
	value = lower(value)
	if amount, err := strconv.ParseFloat(value, 64); err == nil && mark == event.Amount {
		return slices.ContainsFunc(figure.FindAllStringIndex(text, -1), func(at []int) bool {
			written, _ := strconv.ParseFloat(strings.ReplaceAll(text[at[0]:at[1]], ",", ""), 64)
			before, _ := utf8.DecodeLastRuneInString(text[:at[0]])
			return written == amount && !unicode.IsLetter(before) && before != '-' && !clock.MatchString(text[max(at[0]-2, 0):min(at[1]+2, len(text))])
		})
	}
	joins := ".-_+@"
	if u, err := url.Parse(value); mark == event.Host && err == nil && u.Host != "" {
		value = u.Hostname()
	} else if mark == event.Path {
		joins += "/"
	} else if mark == event.Recipient {
		value = strings.TrimLeft(value, "#@")
	}
	wordlike := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for from := 0; value != ""; from++ {
		i := strings.Index(text[from:], value)
		if i < 0 {
			break
		}
		from += i
		// Punctuation belongs to the value only with more of a word beyond it.
		before, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text[:from], joins))
		after, _ := utf8.DecodeRuneInString(strings.TrimLeft(text[from+len(value):], joins))
		if !wordlike(before) && !wordlike(after) {
			return true
		}
	}
	return false
}
