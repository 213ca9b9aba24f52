package body

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	render "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"

	"parley/internal/domain/markdown"
)

var gfm = goldmark.New(
	goldmark.WithParser(markdown.NewParser(
		parser.DefaultBlockParsers(),
		append(parser.DefaultInlineParsers(), util.Prioritized(bareLinks{}, 999)))),
	goldmark.WithExtensions(markdown.Tables{}, extension.Strikethrough, extension.Footnote),
	goldmark.WithRendererOptions(render.WithUnsafe()))

// filteredTag matches the tags that cmark-gfm shows as text.
var filteredTag = regexp.MustCompile(
	`(?i)<(/?(?:title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext)[\s/>])`)

// maxFootnoteMarks is the most that are read as footnotes, since goldmark takes quadratic time on nested ones.
const maxFootnoteMarks = 200

// page draws a body as a forge does. A body that is nested too deeply for the HTML parser gives an empty page.
func page(raw string) *html.Node {
	if strings.Count(raw, "[^") > maxFootnoteMarks {
		raw = strings.ReplaceAll(raw, "[^", `\[^`)
	}
	var drawn strings.Builder
	if err := gfm.Convert([]byte(raw), &drawn); err != nil {
		return &html.Node{}
	}
	root, err := html.Parse(strings.NewReader(filteredTag.ReplaceAllString(drawn.String(), "&lt;$1")))
	if err != nil {
		return &html.Node{}
	}
	return root
}

// textOf is all the text in a part of a page.
func textOf(n *html.Node) string {
	var all strings.Builder
	for child := range n.Descendants() {
		if child.Type == html.TextNode {
			all.WriteString(child.Data)
		}
	}
	return all.String()
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// bareLinks links an address in prose by cmark-gfm's rules. Goldmark's own extension ends an address sooner, and
// finds it after fewer marks.
type bareLinks struct{}

var (
	// addressStart matches the text up to an address's first mark, and addressRest the text from that mark on.
	addressStart = regexp.MustCompile(`(?:^|[^a-zA-Z])((?i:https?|ftp):)$|(?:^|[\s*_~(])(www\.)$`)
	addressRest  = regexp.MustCompile(`^(?:://|\.)[\pL\pN][^\s<]*`)
)

// Trigger implements parser.InlineParser.
func (bareLinks) Trigger() []byte { return []byte(":.") }

// Parse implements parser.InlineParser. The link's text lacks the scheme, which the parser has passed already.
func (bareLinks) Parse(_ ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	line, at := reader.PeekLine()
	before := reader.Source()[max(at.Start-len(" https"), 0) : at.Start+1]
	start := addressStart.FindSubmatch(before)
	if start == nil || pc.IsInLinkLabel() {
		return nil
	}
	rest := bytes.TrimRight(addressRest.Find(line), `?!.,:;*_~'"`)
	if len(rest) == 0 {
		return nil
	}
	for extra := bytes.Count(rest, []byte(")")) - bytes.Count(rest, []byte("(")); extra > 0; extra-- {
		rest = bytes.TrimSuffix(rest, []byte(")"))
	}
	link := ast.NewLink()
	link.Destination = bytes.Join([][]byte{start[1], start[2], rest[1:]}, nil)
	link.AppendChild(link, ast.NewTextSegment(at.WithStop(at.Start+len(rest))))
	reader.Advance(len(rest))
	return link
}
