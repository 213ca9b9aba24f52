// Package markdown reads an answer's structure, so that it can be split and drawn.
package markdown

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var (
	full = goldmark.New(goldmark.WithExtensions(Tables{})).Parser()
	// blocks skips inline marks, some runs of which take quadratic time in a long text.
	blocks = parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		parser.WithParagraphTransformers(util.Prioritized(Tables{}, 0)))
)

// Span is a range of bytes.
type Span struct{ Start, End int }

// Holds reports whether a cut at this offset would part the span.
func (s Span) Holds(at int) bool { return s.Start < at && at < s.End }

// Outline says where things are in a text.
type Outline struct {
	Headings, Rules int
	Fences          []Fence
	Tables          []Table
	// Images holds the offset of each image's "!".
	Images []int
}

// Fence is a fenced code block, in whole lines from the opening one to the closing one.
type Fence struct {
	Span
	// indent is what precedes the marker on the opening line.
	indent, marker, info string
	// lines are the code, without the indent of a list or a quote.
	lines []Span
}

// Table is a table, in whole lines.
type Table struct {
	Span
	Rows, Columns int
	// body is where the first row under the header begins.
	body int
}

// Read outlines a text.
func Read(s string) Outline { return read(full, s) }

func read(p parser.Parser, s string) Outline {
	var o Outline
	_ = ast.Walk(p.Parse(text.NewReader([]byte(s))), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			o.add(s, n)
		}
		return ast.WalkContinue, nil
	})
	return o
}

func (o *Outline) add(s string, n ast.Node) {
	switch n := n.(type) {
	case *ast.Heading:
		o.Headings++
	case *ast.ThematicBreak:
		o.Rules++
	case *ast.Image:
		o.Images = append(o.Images, n.Pos())
	case *ast.FencedCodeBlock:
		o.Fences = append(o.Fences, readFence(s, n))
	case *table.Table:
		t := Table{Rows: n.ChildCount(), Columns: len(n.Alignments)}
		t.Start = lineStart(s, n.FirstChild().Pos())
		t.body = lineEnd(s, lineEnd(s, t.Start))
		t.End = t.body
		for range t.Rows - 1 {
			t.End = lineEnd(s, t.End)
		}
		o.Tables = append(o.Tables, t)
	}
}

func readFence(s string, n *ast.FencedCodeBlock) Fence {
	f := Fence{Span: Span{lineStart(s, n.Pos()), lineEnd(s, n.Pos())}}
	opening := strings.TrimRight(s[f.Start:f.End], "\r\n")
	at := max(strings.IndexAny(opening, "`~"), 0)
	f.info = strings.TrimLeft(opening[at:], opening[at:at+1])
	f.indent, f.marker = opening[:at], opening[at:len(opening)-len(f.info)]
	for i := range n.Lines().Len() {
		line := n.Lines().At(i)
		f.lines, f.End = append(f.lines, Span{line.Start, line.Stop}), line.Stop
	}
	end := lineEnd(s, f.End)
	if closing := strings.Trim(s[f.End:end], "> \t\r\n"); strings.HasPrefix(closing, f.marker) && strings.Trim(closing, f.marker) == "" {
		f.End = end
	}
	return f
}

func lineStart(s string, at int) int { return strings.LastIndexByte(s[:at], '\n') + 1 }

// lineEnd includes the line's newline.
func lineEnd(s string, at int) int {
	if i := strings.IndexByte(s[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(s)
}
