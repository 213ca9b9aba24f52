package markdown

import (
	"bytes"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Tables is goldmark's extension, with a bound. Short rows are padded, so a few kilobytes could make millions of cells.
type Tables struct{}

// Extend implements goldmark.Extender.
func (t Tables) Extend(m goldmark.Markdown) {
	m.Parser().AddOptions(
		parser.WithParagraphTransformers(util.Prioritized(t, 200)),
		parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)),
	)
	html := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	m.Renderer().AddOptions(renderer.WithNodeRenderers(util.Prioritized(html, 500)))
}

// maxEscapedPipes bounds the escaped pipes in all of a text's tables, since goldmark compares each with every other.
const maxEscapedPipes = 1000

// Transform implements parser.ParagraphTransformer, for a Parser. A table with far more cells than bytes,
// or past maxEscapedPipes, stays a paragraph.
func (Tables) Transform(p *ast.Paragraph, reader text.Reader, pc parser.Context) {
	var widest, size, escaped int
	for _, segment := range p.Lines().Sliced(0, p.Lines().Len()) {
		line := segment.Value(reader.Source())
		widest = max(widest, bytes.Count(line, []byte("|")))
		escaped += bytes.Count(line, []byte(`\|`))
		size += len(line)
	}
	r := pc.(*reading)
	r.escapedPipes += escaped
	if widest*p.Lines().Len() > 4*size || escaped > 0 && r.escapedPipes > maxEscapedPipes {
		r.skippedMarks = true
		return
	}
	extension.NewTableParagraphTransformer().Transform(p, reader, pc)
}
