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
	m.Parser().AddOptions(parser.WithParagraphTransformers(util.Prioritized(t, 200)), parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)))
	m.Renderer().AddOptions(renderer.WithNodeRenderers(util.Prioritized(extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), 500)))
}

// Transform implements parser.ParagraphTransformer. A table with far more cells than bytes stays a paragraph.
func (Tables) Transform(p *ast.Paragraph, reader text.Reader, pc parser.Context) {
	var widest, size int
	for _, line := range p.Lines().Sliced(0, p.Lines().Len()) {
		widest, size = max(widest, bytes.Count(line.Value(reader.Source()), []byte("|"))), size+line.Len()
	}
	if widest*p.Lines().Len() <= 4*size {
		extension.NewTableParagraphTransformer().Transform(p, reader, pc)
	}
}
