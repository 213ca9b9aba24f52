package teams

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"

	"parley/internal/domain/markdown"
)

// prose draws Markdown as literal runs of text, so that Teams reads no mark of its own in it.
func prose(text string) []node { return source(text).blocks(markdown.Parse(text), "") }

type source []byte

// indent keeps its width, which spaces would not.
const indent = "\u00a0\u00a0\u00a0\u00a0"

// blocks draws what is in a container. lead opens its first line.
func (s source) blocks(parent ast.Node, lead string) (all []node) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.List:
			all = append(all, s.list(n, lead)...)
		case *ast.Blockquote:
			all = append(all, boxed(s.blocks(n, "")))
		case *ast.FencedCodeBlock, *ast.CodeBlock, *ast.HTMLBlock:
			code := string(n.Lines().Value(s))
			if block, ok := n.(*ast.HTMLBlock); ok && block.HasClosure() {
				code += string(block.ClosureLine.Value(s))
			}
			code = strings.NewReplacer("\t", indent, "  ", "\u00a0\u00a0").Replace(code)
			all = append(all, boxed(plain(code, node{Font: "monospace"})))
		case *table.Table:
			all = append(all, s.table(n))
		case *ast.Heading:
			all = append(all, s.line(n, lead, node{Weight: "bolder", Size: "medium"}))
		default:
			all = append(all, s.line(n, lead, node{}))
		}
		// The blocks that follow line up under the first.
		lead = strings.Repeat("\u00a0", utf8.RuneCountInString(lead))
	}
	return all
}

func (s source) list(list *ast.List, lead string) (all []node) {
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "• "
		if list.IsOrdered() {
			marker = fmt.Sprint(number, ". ")
		}
		all = append(all, s.blocks(item, lead+marker)...)
		number++
	}
	return all
}

func boxed(items []node) node {
	if len(items) == 0 {
		items = plain(" ", node{})
	}
	return node{Type: "Container", Style: "emphasis", Items: items}
}

func (s source) table(t *table.Table) node {
	drawn := node{Type: "Table", Columns: slices.Repeat([]width{{1}}, len(t.Alignments))}
	for row := t.FirstChild(); row != nil; row = row.NextSibling() {
		cells := node{Type: "TableRow"}
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells.Cells = append(cells.Cells, node{Type: "TableCell", Items: []node{s.line(cell, "", node{})}})
		}
		drawn.Rows = append(drawn.Rows, cells)
	}
	return drawn
}

func (s source) line(n ast.Node, lead string, style node) node {
	style.Type = "TextRun"
	runs := s.runs(n, style)
	if lead != "" || len(runs) == 0 {
		style.Text = cmp.Or(lead, " ")
		runs = slices.Insert(runs, 0, style)
	}
	return node{Type: "RichTextBlock", Inlines: runs, Ruled: n.Kind() == ast.KindThematicBreak}
}

func (s source) runs(parent ast.Node, style node) (all []node) {
	// joined is the text of the last run, while plain pieces are added to it.
	var joined strings.Builder
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		run := s.run(n, style)
		last := len(all) - 1
		switch {
		case run.Text == "":
			all = append(all, s.runs(n, run)...)
			joined.Reset()
		case n.Kind() == ast.KindText && last >= 0 && n.PreviousSibling().Kind() == ast.KindText:
			if joined.Len() == 0 {
				joined.WriteString(all[last].Text)
			}
			joined.WriteString(run.Text)
			all[last].Text = joined.String()
		default:
			all = append(all, run)
			joined.Reset()
		}
	}
	return all
}

// run adds an inline node's text or style to run. The result has no text if the node only styles its children.
func (s source) run(n ast.Node, run node) node {
	switch n := n.(type) {
	case *ast.Text:
		if n.IsRaw() {
			run.Text = string(n.Value(s))
		} else {
			run.Text = html.UnescapeString(string(util.UnescapePunctuations(n.Value(s))))
		}
		if n.SoftLineBreak() || n.HardLineBreak() {
			run.Text += " "
		}
	case *ast.RawHTML:
		run.Text = string(n.Segments.Value(s))
	case *ast.AutoLink:
		run = linked(run, string(n.URL(s)))
		run.Text = string(n.Label(s))
	case *ast.CodeSpan:
		run.Font = "monospace"
	case *ast.Emphasis:
		switch n.Level {
		case 1:
			run.Italic = true
		case 2:
			run.Weight = "bolder"
		}
	case *ast.Link:
		run = linked(run, string(n.Destination))
	case *ast.Image:
		run = linked(run, string(n.Destination))
	}
	return run
}

func linked(run node, address string) node {
	if strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://") {
		run.Color = "accent"
		run.OnSelect = &node{Type: "Action.OpenUrl", URL: address}
	}
	return run
}
