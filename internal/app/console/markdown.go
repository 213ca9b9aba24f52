package console

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"parley/internal/domain/chat"
	md "parley/internal/domain/markdown"
)

// prose has no parser for HTML, so tags stay text. Goldmark itself drops the address of a link that would run a script.
var prose = sync.OnceValue(func() goldmark.Markdown {
	noHTML := func(all []util.PrioritizedValue) []util.PrioritizedValue {
		return slices.DeleteFunc(all, func(p util.PrioritizedValue) bool {
			return p.Value == parser.NewHTMLBlockParser() || p.Value == parser.NewRawHTMLParser()
		})
	}
	return goldmark.New(
		goldmark.WithParser(md.NewParser(noHTML(parser.DefaultBlockParsers()), noHTML(parser.DefaultInlineParsers()))),
		goldmark.WithExtensions(extension.Linkify, extension.Strikethrough, extension.TaskList, md.Tables{}),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(ownNodes{}, 0))))
})

// A page shows only so much of one text.
const (
	maxDrawnBytes = 256 << 10
	maxDrawnLines = 20_000
)

const notAllDrawn = `<p class="plain remark">This is too long to show whole. The API has all of it.</p>`

func markdown(text string) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		drawn := firstLines(chat.Clip(text, maxDrawnBytes), maxDrawnLines)
		if err := prose().Convert([]byte(drawn), w); err != nil {
			return err
		}
		if drawn == text {
			return nil
		}
		_, err := io.WriteString(w, notAllDrawn)
		return err
	})
}

func firstLines(text string, count int) string {
	end := 0
	for line := range strings.Lines(text) {
		if count == 0 {
			break
		}
		end += len(line)
		count--
	}
	return text[:end]
}

type ownNodes struct{}

func (ownNodes) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindFencedCodeBlock, drawCode)
	r.Register(ast.KindImage, drawImage)
}

// drawImage loads nothing: it gives a link.
func drawImage(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		address := templ.URL(string(n.(*ast.Image).Destination))
		fmt.Fprintf(w, `<a href="%s">Image: `, templ.EscapeString(string(address)))
	} else {
		fmt.Fprint(w, "</a>")
	}
	return ast.WalkContinue, nil
}
