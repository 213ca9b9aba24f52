package markdown

import (
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Goldmark takes quadratic time on several kinds of text. Whatever is past one of these limits is read as plain text.
const (
	// maxDepth is how many quotes and lists may be nested.
	maxDepth = 12
	// maxMarks is how many inline marks one paragraph, heading or cell may hold.
	maxMarks = 600
	// maxReferenced is how many bytes of addresses and titles the references in a text may repeat.
	maxReferenced = 64 << 10
)

// inlineMarks are the characters at which the parser may search the rest of a block.
const inlineMarks = "*_~`[]<("

var isMark = func() (table [256]bool) {
	for _, c := range []byte(inlineMarks) {
		table[c] = true
	}
	return table
}()

// Parser is goldmark's parser within the limits. Its cost grows in line with the length of a text.
type Parser struct{ parser.Parser }

// NewParser reads these kinds of blocks and inline marks, and link references.
func NewParser(blocks, inlines []util.PrioritizedValue) Parser {
	p := parser.NewParser(
		parser.WithBlockParsers(blocks...),
		parser.WithBlockParsers(util.Prioritized(depthLimit{parser.NewParagraphParser()}, 0)),
		parser.WithInlineParsers(inlines...),
		parser.WithParagraphTransformers(util.Prioritized(definitions{}, 100)))
	if len(inlines) > 0 {
		p.AddOptions(parser.WithInlineParsers(util.Prioritized(markLimit{}, -1)))
	}
	return Parser{p}
}

// Parse implements parser.Parser.
func (p Parser) Parse(reader text.Reader, _ ...parser.ParseOption) ast.Node {
	return p.read(reader).root
}

func (p Parser) parse(s string) *reading { return p.read(text.NewReader([]byte(s))) }

func (p Parser) read(reader text.Reader) *reading {
	r := &reading{Context: parser.NewContext()}
	r.root = p.Parser.Parse(reader, parser.WithContext(r))
	return r
}

// reading is one parse, with what it has spent. A surface has no such limits and may see more structure than
// this does, so whatever makes a text safe has to look at tooDeep and skippedMarks.
type reading struct {
	parser.Context
	root ast.Node
	// tooDeep is set when blocks went unread, and skippedMarks when inline marks did.
	tooDeep, skippedMarks bool

	referenced   int
	escapedPipes int
	// counted is the last block whose marks were counted, and crowded the result.
	counted ast.Node
	crowded bool
}

// Reference implements parser.Context. Each use of a reference repeats its address in what is drawn.
func (r *reading) Reference(label string) (parser.Reference, bool) {
	ref, found := r.Context.Reference(label)
	if !found {
		return nil, false
	}
	r.referenced += len(ref.Destination()) + len(ref.Title())
	if r.referenced > maxReferenced {
		r.skippedMarks = true
		return nil, false
	}
	return ref, true
}

func hasTooManyMarks(block ast.Node, source []byte) bool {
	marks := 0
	for i := range block.Lines().Len() {
		line := block.Lines().At(i)
		for _, c := range source[line.Start:line.Stop] {
			if isMark[c] {
				marks++
			}
		}
	}
	return marks > maxMarks
}

// depthLimit opens a paragraph where a quote or a list would be nested too deeply.
type depthLimit struct{ parser.BlockParser }

func (depthLimit) Trigger() []byte { return []byte(">-+*0123456789") }

func (depthLimit) CanInterruptParagraph() bool { return true }

func (d depthLimit) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		if n.Kind() == ast.KindBlockquote || n.Kind() == ast.KindListItem {
			depth++
		}
	}
	if depth < maxDepth {
		return nil, parser.NoChildren
	}
	pc.(*reading).tooDeep = true
	return d.BlockParser.Open(parent, reader, pc)
}

// markLimit takes each line of a block with too many marks as text, before another parser sees a mark.
type markLimit struct{}

func (markLimit) Trigger() []byte { return []byte(inlineMarks + "!") }

func (markLimit) Parse(block ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	r := pc.(*reading)
	if r.counted != block {
		r.counted = block
		r.crowded = hasTooManyMarks(block, reader.Source())
	}
	if !r.crowded {
		return nil
	}
	r.skippedMarks = true
	_, rest := reader.PeekLine()
	rest = rest.TrimRightSpace(reader.Source())
	reader.Advance(rest.Len())
	return ast.NewTextSegment(rest)
}

// definitions reads the link references at the start of a paragraph, unless it has too many marks.
type definitions struct{}

func (definitions) Transform(p *ast.Paragraph, reader text.Reader, pc parser.Context) {
	if !hasTooManyMarks(p, reader.Source()) {
		parser.LinkReferenceParagraphTransformer.Transform(p, reader, pc)
	}
}
