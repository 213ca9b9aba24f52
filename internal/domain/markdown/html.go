package markdown

import (
	"slices"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// RawHTML returns the parts of a text that a page takes as HTML, in order. sure is false if the limits left a part of
// the text unread.
func RawHTML(s string) (spans []Span, sure bool) {
	add := func(lines *text.Segments) {
		for _, line := range lines.Sliced(0, lines.Len()) {
			spans = append(spans, Span{line.Start, line.Stop})
		}
	}
	r := full.parse(s)
	_ = ast.Walk(r.root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.RawHTML:
			add(n.Segments)
		case *ast.HTMLBlock:
			add(n.Lines())
			if n.HasClosure() {
				spans = append(spans, Span{n.ClosureLine.Start, n.ClosureLine.Stop})
			}
		}
		return ast.WalkContinue, nil
	})
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	return spans, !r.tooDeep && !r.skippedMarks
}
