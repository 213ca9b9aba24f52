package console

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	md "parley/internal/markdown"

	"github.com/a-h/templ"
	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

// prose has no parser for HTML, so tags stay text. Goldmark itself drops the address of a link that would run a script.
var prose = sync.OnceValue(func() goldmark.Markdown {
	noHTML := func(all []util.PrioritizedValue) []util.PrioritizedValue {
		return slices.DeleteFunc(all, func(p util.PrioritizedValue) bool {
			return p.Value == parser.NewHTMLBlockParser() || p.Value == parser.NewRawHTMLParser()
		})
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(noHTML(parser.DefaultBlockParsers())...), parser.WithInlineParsers(noHTML(parser.DefaultInlineParsers())...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))),
		goldmark.WithExtensions(extension.Linkify, extension.Strikethrough, extension.TaskList,
			md.Tables{}),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(ownNodes{}, 0))))
})

func markdown(text string) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error { return prose().Convert([]byte(text), w) })
}

type ownNodes struct{}

func (ownNodes) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindFencedCodeBlock, drawCode)
	r.Register(ast.KindImage, drawImage)
}

// drawImage loads nothing: it gives a link.
func drawImage(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		fmt.Fprintf(w, `<a href="%s">Image: `, templ.EscapeString(string(templ.URL(string(n.(*ast.Image).Destination)))))
	} else {
		fmt.Fprint(w, "</a>")
	}
	return ast.WalkContinue, nil
}

// maxColoured bounds the time that one block takes.
const maxColoured = 16 << 10

// languages holds the lexers by name. The library's own look-up takes milliseconds for one that it lacks.
var languages = sync.OnceValue(func() map[string]chroma.Lexer {
	all := map[string]chroma.Lexer{"yml": lexers.Get("yaml")}
	for _, lexer := range lexers.GlobalLexerRegistry.Lexers {
		for _, name := range lexer.Config().Aliases {
			all[name] = lexer
		}
	}
	return all
})

func drawCode(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	code, language := string(n.Lines().Value(source)), string(n.(*ast.FencedCodeBlock).Language(source))
	tokens := []chroma.Token{{Type: chroma.Text, Value: code}}
	if lexer := languages()[strings.ToLower(language)]; lexer != nil && len(code) <= maxColoured {
		if found, err := chroma.Tokenise(chroma.Coalesce(lexer), nil, code); err == nil {
			tokens = slices.Collect(found)
		}
	}
	fmt.Fprint(w, `<pre tabindex="0"><code>`)
	for _, t := range tokens {
		fmt.Fprintf(w, `<span class="t-%s">%s</span>`, chroma.StandardTypes[t.Type], templ.EscapeString(t.Value))
	}
	fmt.Fprint(w, "</code></pre>")
	return ast.WalkSkipChildren, nil
}
