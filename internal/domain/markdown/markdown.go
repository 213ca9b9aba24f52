// Package markdown reads an answer's structure, so that it can be split and drawn.
package markdown

import (
	"sort"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
)

var (
	full = withTables(NewParser(parser.DefaultBlockParsers(), parser.DefaultInlineParsers()))
	// blocks is for callers that need no inline marks.
	blocks = withTables(NewParser(parser.DefaultBlockParsers(), nil))
)

func withTables(p Parser) Parser {
	goldmark.New(goldmark.WithParser(p), goldmark.WithExtensions(Tables{}))
	return p
}

// Span is a range of bytes.
type Span struct{ Start, End int }

// Straddles reports whether a cut at this offset would part the span.
func (s Span) Straddles(at int) bool { return s.Start < at && at < s.End }

// Outline says where things are in a text.
type Outline struct {
	Headings, Rules int
	Fences          []Fence
	Tables          []Table
	// Images holds the offset of each image's "!". In a text past the limits, that is all that may be an image.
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

func read(p Parser, s string) Outline {
	var o Outline
	r := p.parse(s)
	_ = ast.Walk(r.root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			o.add(s, n)
		}
		return ast.WalkContinue, nil
	})
	if r.tooDeep || r.skippedMarks {
		o.Images = nil
		for at := range len(s) {
			if strings.HasPrefix(s[at:], "![") && (r.tooDeep || !o.InFence(at)) {
				o.Images = append(o.Images, at)
			}
		}
	}
	return o
}

// InFence reports whether an offset is inside a fenced code block.
func (o Outline) InFence(at int) bool {
	i := o.firstFenceEndingAfter(at)
	return i < len(o.Fences) && o.Fences[i].Straddles(at)
}

func (o Outline) firstFenceEndingAfter(at int) int {
	return sort.Search(len(o.Fences), func(i int) bool { return o.Fences[i].End > at })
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
		f.lines = append(f.lines, Span{line.Start, line.Stop})
		f.End = line.Stop
	}
	end := lineEnd(s, f.End)
	closing := strings.Trim(s[f.End:end], "> \t\r\n")
	if strings.HasPrefix(closing, f.marker) && strings.Trim(closing, f.marker) == "" {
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
