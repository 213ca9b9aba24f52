package markdown

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// Find returns the matches of a pattern's first group that stand outside code, and unless inQuotes is set, outside
// quotes. What the limits leave in doubt does not count as code.
func Find(s string, pattern *regexp.Regexp, inQuotes bool) (found []Span) {
	matches := pattern.FindAllStringSubmatchIndex(s, -1)
	if len(matches) == 0 {
		return nil
	}
	skipped := skippedBytes(s, inQuotes)
	for _, m := range matches {
		if !skipped[m[2]] {
			found = append(found, Span{m[2], m[3]})
		}
	}
	return found
}

// skippedBytes marks each byte of a text that is code, and unless inQuotes is set, each that is quoted.
func skippedBytes(s string, inQuotes bool) []bool {
	skipped := make([]bool, len(s))
	skip := func(start, end int) {
		for i := start; i < min(end, len(s)); i++ {
			skipped[i] = true
		}
	}
	r := full.parse(s)
	quotes := 0
	_ = ast.Walk(r.root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		kind := n.Kind()
		if kind == ast.KindBlockquote && !inQuotes {
			if entering {
				quotes++
			} else {
				quotes--
			}
		}
		codeBlock := (kind == ast.KindFencedCodeBlock || kind == ast.KindCodeBlock) && !r.tooDeep
		if t, ok := n.(*ast.Text); ok && n.Parent().Kind() == ast.KindCodeSpan && !r.tooDeep && !r.skippedMarks {
			skip(t.Segment.Start, t.Segment.Stop)
		} else if entering && n.Type() == ast.TypeBlock && (quotes > 0 || codeBlock) {
			for _, line := range n.Lines().Sliced(0, n.Lines().Len()) {
				skip(line.Start, line.Stop)
			}
		}
		return ast.WalkContinue, nil
	})
	return skipped
}

// Replace changes spans of a text, which are in order.
func Replace(s string, spans []Span, with func(string) string) string {
	var out strings.Builder
	end := 0
	for _, span := range spans {
		out.WriteString(s[end:span.Start] + with(s[span.Start:span.End]))
		end = span.End
	}
	return out.String() + s[end:]
}

// Parse reads a text's whole structure.
func Parse(s string) ast.Node { return full.parse(s).root }

// Closed ends a code block that a text leaves open, so that what follows is not taken for code, nor code for prose.
func Closed(s string) string {
	if fences := read(blocks, s+"\n\nend").Fences; len(fences) > 0 && fences[len(fences)-1].End > len(s)+2 {
		return s + "\n" + fences[len(fences)-1].marker
	}
	return s
}

// TablesAsCode is for a surface that draws no tables.
func TablesAsCode(s string) string {
	var spans []Span
	for _, t := range read(blocks, s).Tables {
		spans = append(spans, t.Span)
	}
	return Replace(s, spans, func(table string) string {
		return "```\n" + strings.TrimRight(strings.ReplaceAll(table, "```", "'''"), "\n") + "\n```\n"
	})
}
