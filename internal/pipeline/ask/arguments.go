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
	// These four limits keep an approval within one message on every surface.
	maxShown      = 20
	maxShownBytes = 5000
	maxName       = 60
	maxValue      = 2000
	// maxChecked bounds the values of one argument that are looked for. Any more count as not found.
	maxChecked = 200
)

// formatMarks gives the marks that follow from a JSON Schema's formats.
var formatMarks = map[string]event.Mark{
	"email":     event.Recipient,
	"idn-email": event.Recipient,
	"uri":       event.Host,
	"hostname":  event.Host,
}

// schemaMark is the mark that a schema gives a value, or "".
func schemaMark(p form.Part) event.Mark {
	return cmp.Or(event.Mark(p.Get("x-parley-mark").Str), formatMarks[p.Get("format").Str])
}

// marked is the values found at one place in a call. A list's items share a place.
type marked struct {
	name   string
	mark   event.Mark
	values []string
}

// marker collects the marked values of a call.
type marker struct {
	byRule map[string]event.Mark
	found  []marked
}

func (m *marker) walk(name string, value gjson.Result, p form.Part, mark event.Mark) {
	mark = cmp.Or(m.byRule[name], schemaMark(p), mark)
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
		place := m.place(name, mark)
		place.values = append(place.values, form.Shown(value))
	}
}

// place returns the entry for the values at a name. Places past the limit share the last entry, so none goes unseen.
func (m *marker) place(name string, mark event.Mark) *marked {
	if i := slices.IndexFunc(m.found, func(f marked) bool { return f.name == name }); i >= 0 {
		return &m.found[i]
	}
	if len(m.found) < maxShown/2 {
		m.found = append(m.found, marked{name: name, mark: mark})
	} else {
		m.found[len(m.found)-1].name = event.Others
	}
	return &m.found[len(m.found)-1]
}

// warning names the values that are not in a lower-case text, or is "" if all are.
func (f marked) warning(text string) string {
	var unseen []string
	for i, value := range f.values {
		if i >= maxChecked || !appears(value, f.mark, text) {
			unseen = append(unseen, value)
		}
	}
	switch {
	case len(unseen) == 0:
		return ""
	case len(f.values) == 1:
		return "Nobody here wrote this."
	}
	return "Nobody here wrote " + Cut(strings.Join(unseen, ", "), 150) + "."
}

// Arguments lays a call out for people: the marked values first, each with a warning unless it is in what was said.
// schema may be nil.
func Arguments(object string, schema *form.Schema, byRule map[string]event.Mark, said []string) (all []event.Argument) {
	call := gjson.Parse(object)
	m := marker{byRule: byRule}
	m.walk("", call, schema.Root(), "")
	text := lower(strings.Join(said, "\n"))
	for _, f := range m.found {
		value := strings.Join(f.values, ", ")
		all = append(all, event.Argument{Name: f.name, Mark: f.mark, Value: value, Warning: f.warning(text)})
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
	if !left {
		return all
	}
	shownAsMarked := func(a event.Argument) bool { return a.Name == name && a.Mark != "" }
	if len(all) <= maxShown && !strings.Contains(value.Raw, "{") && slices.ContainsFunc(all, shownAsMarked) {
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
		all[i].Name = chat.Clip(chat.Visible(chat.Clip(a.Name, maxName)), maxName)
		all[i].Value = Cut(a.Value, min(share, max(2*len(a.Value), 40)))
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
		return amountAppears(amount, text)
	}
	joins := ".-_+@"
	switch mark {
	case event.Host:
		if u, err := url.Parse(value); err == nil && u.Host != "" {
			value = u.Hostname()
		}
	case event.Path:
		joins += "/"
	case event.Recipient:
		value = strings.TrimLeft(value, "#@")
	default:
	}
	return wordAppears(value, joins, text)
}

// amountAppears reports whether a text has an amount as a figure, and not as a part of a name or of a time of day.
func amountAppears(amount float64, text string) bool {
	for _, at := range figure.FindAllStringIndex(text, -1) {
		start, end := at[0], at[1]
		written, _ := strconv.ParseFloat(strings.ReplaceAll(text[start:end], ",", ""), 64)
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		around := text[max(start-2, 0):min(end+2, len(text))]
		if written == amount && !unicode.IsLetter(before) && before != '-' && !clock.MatchString(around) {
			return true
		}
	}
	return false
}

// wordAppears reports whether a text has a value as a whole word. joins is the punctuation that can be inside a word.
func wordAppears(value, joins, text string) bool {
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
