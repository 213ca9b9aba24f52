package console

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/a-h/templ"
	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"
)

// Code past one of these limits is drawn without colours. Lexers backtrack, so a size alone does not bound their time.
const (
	maxColouredBlock = 16 << 10
	maxColouredText  = 64 << 10
	colourFor        = 500 * time.Millisecond
)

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

// palette is what one text has left for colouring.
type palette struct {
	bytes int
	// block is the most bytes in one piece of code. 0 stands for maxColouredBlock.
	block int
	until time.Time
}

func paletteOf(text *ast.Document) *palette {
	p, begun := text.Meta()["palette"].(*palette)
	if !begun {
		p = &palette{bytes: maxColouredText, until: time.Now().Add(colourFor)}
		text.AddMeta("palette", p)
	}
	return p
}

// colour returns tokens that spell all of the code.
func (p *palette) colour(code string, lexer chroma.Lexer) []chroma.Token {
	plain := []chroma.Token{{Type: chroma.Text, Value: code}}
	if lexer == nil || len(code) > min(cmp.Or(p.block, maxColouredBlock), p.bytes) || time.Now().After(p.until) {
		return plain
	}
	p.bytes -= len(code)
	found, err := lexer.Tokenise(nil, code)
	if err != nil {
		return plain
	}
	var tokens []chroma.Token
	for token := found(); token != chroma.EOF; token = found() {
		if time.Now().After(p.until) {
			return plain
		}
		if last := len(tokens) - 1; last >= 0 && tokens[last].Type == token.Type {
			tokens[last].Value += token.Value
		} else if token.Value != "" {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

func drawCode(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	lexer := languages()[strings.ToLower(string(n.(*ast.FencedCodeBlock).Language(source)))]
	fmt.Fprint(w, `<pre tabindex="0"><code>`)
	for _, t := range paletteOf(n.OwnerDocument()).colour(string(n.Lines().Value(source)), lexer) {
		fmt.Fprintf(w, `<span class="t-%s">%s</span>`, chroma.StandardTypes[t.Type], templ.EscapeString(t.Value))
	}
	fmt.Fprint(w, "</code></pre>")
	return ast.WalkSkipChildren, nil
}
