package markdown

import (
	"math"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// Split cuts text into parts that each fit a message and read well alone. A code block is closed and
// reopened, and a table repeats its header. More text at the end leaves the earlier parts as they were.
func Split(text string, fits func(string) bool) []string {
	parts, _ := SplitUpTo(math.MaxInt, text, fits)
	return parts
}

// SplitUpTo is Split, leaving out what would need more than so many parts.
func SplitUpTo(most int, text string, fits func(string) bool) (parts []string, whole bool) {
	return new(Splitter).SplitUpTo(most, text, fits)
}

// Splitter splits a text again and again as it grows, and each time begins where the parts had settled.
type Splitter struct {
	text    string
	settled progress
}

// progress is the parts of a text up to an offset.
type progress struct {
	parts []string
	end   int
}

// unsettledParts is how many of the last parts can change when more text comes.
const unsettledParts = 2

// SplitUpTo must be given the same most and fits each time.
func (s *Splitter) SplitUpTo(most int, text string, fits func(string) bool) (parts []string, whole bool) {
	text = trim(text)
	if !strings.HasPrefix(text, s.text) {
		s.settled = progress{}
	}
	s.text = text
	parts = slices.Clone(s.settled.parts)
	rest := text[s.settled.end:]
	var cuts []progress
	for rest != "" && len(parts) < most {
		var head string
		head, rest = cutFirst(rest, fits)
		if head != "" {
			parts = append(parts, head)
		}
		// After a cut in code or a table, the rest is no longer the text's own end.
		if strings.HasSuffix(text, rest) {
			cuts = append(cuts, progress{parts: parts, end: len(text) - len(rest)})
		}
	}
	for _, cut := range cuts {
		if len(cut.parts) <= len(parts)-unsettledParts {
			s.settled = cut
		}
	}
	return slices.Clone(parts), rest == ""
}

// cutFirst gives a text's first part, and what is left to split.
func cutFirst(text string, fits func(string) bool) (head, rest string) {
	if fits(text) {
		return text, ""
	}
	c := newCutter(text, fits)
	at := c.choose()
	rest = trim(c.rest(at))
	// A header or an opening line that fills a message by itself cannot be repeated.
	if len(rest) >= len(text) {
		rest = trim(text[at:])
	}
	return c.head(at), rest
}

// trim keeps the first line's indent.
func trim(s string) string {
	s = strings.TrimRight(s, " \t\r\n")
	return s[lineStart(s, len(s)-len(strings.TrimLeft(s, " \t\r\n"))):]
}

// cutter finds the first cut in a text that does not fit.
type cutter struct {
	Outline
	text string
	fits func(string) bool
	// limit is the last offset at which the head fits.
	limit int
	// whole holds what must not be cut unless it fills a message by itself.
	whole []Span
	// checks is how many more cuts may be checked against fits.
	checks int
}

// maxChecks bounds the search for one cut. A head within the limit nearly always fits, and each check may parse it.
const maxChecks = 16

// outlineStart outlines enough of a text to cut it within its first size bytes. Outlining all of it for each cut
// would take quadratic time.
func outlineStart(text string, size int) Outline {
	for reach := size; ; reach *= 2 {
		// A table is known by its second line, and a cut must not come just before its third.
		end := min(reach, len(text))
		for range 3 {
			end = lineEnd(text, end)
		}
		o := read(blocks, text[:end])
		// The rest of an indented code block loses its indent, so all of its lines must be known.
		open := slices.ContainsFunc(o.Fences, func(f Fence) bool { return f.Start <= size && f.End == end && f.indent != "" })
		if !open || end == len(text) {
			return o
		}
	}
}

func (c *cutter) headFits(at int) bool {
	c.checks--
	return c.checks >= 0 && c.fits(c.head(at))
}

var (
	unbroken = regexp.MustCompile("!?\\[[^\\[\\]]*\\]\\((?:[^()\n]|\\([^()\n]*\\))*\\)|<?https?://\\S+|`[^`\n]+`")

	paragraph = regexp.MustCompile(`\n[ \t\r]*\n`)
	line      = regexp.MustCompile(`\n`)
	sentence  = regexp.MustCompile(`[^\d\s][.!?…]["”’)*_]*(?: +|\r?\n)|[。！？]`)
	word      = regexp.MustCompile(`[ \t]+`)
)

func newCutter(text string, fits func(string) bool) *cutter {
	// Only about a message's worth is searched, however long the text is.
	window := 256
	for window < len(text) && fits(text[:window]) {
		window *= 2
	}
	c := &cutter{Outline: outlineStart(text, window), text: text, fits: fits, checks: maxChecks}
	c.limit = max(sort.Search(min(window, len(text)), func(at int) bool { return !fits(c.head(at)) })-1, 0)

	// No link or span of code goes on past the end of its paragraph.
	reach := min(3*window, len(text))
	if blank := strings.Index(text[c.limit:reach], "\n\n"); blank >= 0 {
		reach = c.limit + blank
	}
	for _, m := range unbroken.FindAllStringIndex(text[:reach], -1) {
		if _, code := c.fence(m[0]); !code {
			c.whole = append(c.whole, Span{m[0], m[1]})
		}
	}
	// A cut in these would leave an empty block on one side.
	for _, f := range c.Fences {
		if len(f.lines) == 0 {
			c.whole = append(c.whole, f.Span)
			continue
		}
		c.whole = append(c.whole, Span{f.Start, f.lines[0].Start + 1}, Span{f.lines[len(f.lines)-1].End - 2, f.End})
	}
	for _, t := range c.Tables {
		c.whole = append(c.whole, Span{t.Start, t.body + 1})
	}
	return c
}

// choose prefers the better kind of break, as long as that leaves the message half full.
func (c *cutter) choose() int {
	prose := func(at int) bool { return !c.inBlock(at) }
	anywhere := func(int) bool { return true }
	bestFirst := []struct {
		pattern *regexp.Regexp
		where   func(int) bool
	}{{paragraph, prose}, {line, c.inBlock}, {sentence, prose}, {line, anywhere}, {word, prose}}
	for _, floor := range []int{c.limit / 2, 0} {
		for _, kind := range bestFirst {
			for _, m := range slices.Backward(kind.pattern.FindAllStringIndex(c.text[:c.limit], -1)) {
				if at := m[1]; at > floor && c.checks > 0 && kind.where(at) && c.allows(at) && c.headFits(at) {
					return at
				}
			}
		}
	}
	return c.force()
}

// force cuts between two characters, and takes at least one.
func (c *cutter) force() int {
	c.checks = maxChecks
	var cuts []int
	for characters := uniseg.NewGraphemes(c.text); characters.Next(); {
		_, end := characters.Positions()
		if end > c.limit {
			break
		}
		cuts = append(cuts, end)
	}
	for _, careful := range []bool{true, false} {
		for _, at := range slices.Backward(cuts) {
			if c.checks > 0 && (!careful || c.allows(at)) && c.headFits(at) {
				return at
			}
		}
	}
	_, at := utf8.DecodeRuneInString(c.text)
	for next := at; next <= c.limit; next++ {
		if utf8.RuneStart(c.text[next]) {
			at = next
		}
	}
	return at
}

func (c *cutter) allows(at int) bool {
	// In the middle of a line these marks are text. At the start of the next part they would open a block.
	rest := c.text[at:]
	if c.text[at-1] != '\n' && (strings.HasPrefix(rest, "```") || strings.HasPrefix(rest, "~~~")) {
		return false
	}
	return !slices.ContainsFunc(c.whole, func(s Span) bool { return s.Straddles(at) })
}

func (c *cutter) fence(at int) (Fence, bool) {
	i := c.firstFenceEndingAfter(at)
	if i == len(c.Fences) {
		return Fence{}, false
	}
	f := c.Fences[i]
	return f, len(f.lines) > 0 && f.lines[0].Start <= at && at < f.lines[len(f.lines)-1].End
}

func (c *cutter) table(at int) (Table, bool) {
	i := sort.Search(len(c.Tables), func(i int) bool { return c.Tables[i].End > at })
	if i == len(c.Tables) {
		return Table{}, false
	}
	return c.Tables[i], c.Tables[i].body < at
}

func (c *cutter) inBlock(at int) bool {
	_, code := c.fence(at)
	_, rows := c.table(at)
	return code || rows
}

var listMark = regexp.MustCompile(`[^>\s]`)

// head is the part that ends at a cut.
func (c *cutter) head(at int) string {
	f, code := c.fence(at)
	if !code {
		return trim(c.text[:at])
	}
	return strings.TrimSuffix(c.text[:at], "\n") + "\n" + listMark.ReplaceAllString(f.indent, " ") + f.marker
}

// rest is what follows a cut. Code leaves the list or quote that it was in, which the next message does not have.
func (c *cutter) rest(at int) string {
	if t, rows := c.table(at); rows {
		return c.text[t.Start:t.body] + c.text[at:]
	}
	f, code := c.fence(at)
	if !code {
		return c.text[at:]
	}
	var rest strings.Builder
	rest.WriteString(f.marker + f.info + "\n")
	for _, l := range f.lines {
		if l.End > at {
			rest.WriteString(c.text[max(l.Start, at):l.End])
		}
	}
	if f.End > f.lines[len(f.lines)-1].End {
		rest.WriteString(f.marker + "\n")
	}
	return rest.String() + c.text[f.End:]
}
