package console

import (
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/a-h/templ"
	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"

	"parley/internal/domain/diff"
)

// lexersByFile holds the lexers by file name and by "*.EXTENSION". The library's own look-up takes milliseconds.
var lexersByFile = sync.OnceValue(func() map[string]chroma.Lexer {
	all := map[string]chroma.Lexer{}
	for _, lexer := range lexers.GlobalLexerRegistry.Lexers {
		for _, pattern := range lexer.Config().Filenames {
			if rival := all[pattern]; rival == nil || priority(lexer) > priority(rival) {
				all[pattern] = lexer
			}
		}
	}
	return all
})

func priority(lexer chroma.Lexer) float32 {
	if given := lexer.Config().Priority; given != 0 {
		return given
	}
	return 1
}

func lexerFor(file string) chroma.Lexer {
	if lexer := lexersByFile()[path.Base(file)]; lexer != nil {
		return lexer
	}
	return lexersByFile()["*"+path.Ext(file)]
}

// paletteFor is what a page has for colouring all its diffs.
func paletteFor(wait time.Duration) *palette {
	return &palette{bytes: diff.MaxFileHunks, until: time.Now().Add(wait)}
}

// fileDiff draws a file's hunks. Lines have numbers if numbered is set, which suits a whole file's diff.
func fileDiff(f diff.File, colours *palette, numbered bool) templ.Component {
	var html strings.Builder
	fmt.Fprintf(&html, `<div class="%s" tabindex="0">`, templ.Classes("lines", templ.KV("numbered", numbered)))
	lines, lexer := f.Lines(), lexerFor(f.Path)
	for len(lines) > 0 {
		end := endOfBlock(lines)
		drawHunk(&html, lines[:end], colours, lexer)
		lines = lines[end:]
	}
	html.WriteString("</div>")
	return templ.Raw(html.String())
}

// endOfBlock is the end of the first hunk, or of as much of it as can be coloured at once.
func endOfBlock(lines []diff.Line) int {
	var size int
	for i, line := range lines {
		size += len(line.Text) + 1
		if i > 0 && (line.Kind == diff.Heading || size > maxColouredBlock) {
			return i
		}
	}
	return len(lines)
}

var kindClasses = map[diff.Kind]string{
	diff.Inserted: "added", diff.Removed: "removed", diff.Heading: "hunk", diff.NoBreak: "hunk",
}

// drawHunk colours each side as a text of its own, since a string or a comment may span lines.
func drawHunk(html *strings.Builder, lines []diff.Line, colours *palette, lexer chroma.Lexer) {
	before := colourSide(lines, diff.Removed, colours, lexer)
	after := colourSide(lines, diff.Inserted, colours, lexer)
	for i, line := range lines {
		code, coloured := after[i]
		if !coloured {
			code, coloured = before[i]
		}
		if !coloured {
			code = escapeCode(line.Text)
		}
		fmt.Fprintf(html, `<div class="%s"><i>%s</i><i>%s</i><code>%s</code></div>`,
			kindClasses[line.Kind], lineNumber(line.Old), lineNumber(line.New), code)
	}
}

// colourSide gives the HTML of one side's lines, by their index. A side with no line of its own kind has none.
func colourSide(lines []diff.Line, own diff.Kind, colours *palette, lexer chroma.Lexer) map[int]string {
	var code strings.Builder
	var indexes []int
	var differs bool
	for i, line := range lines {
		if line.Kind == own || line.Kind == diff.Same {
			// A lexer would take a carriage return for the end of a line.
			code.WriteString(strings.ReplaceAll(line.Text, "\r", "␍") + "\n")
			indexes = append(indexes, i)
			differs = differs || line.Kind == own
		}
	}
	if !differs {
		return nil
	}
	drawn := map[int]string{}
	for i, tokens := range chroma.SplitTokensIntoLines(colours.colour(code.String(), lexer)) {
		if i < len(indexes) {
			drawn[indexes[i]] = drawTokens(tokens)
		}
	}
	return drawn
}

func drawTokens(tokens []chroma.Token) string {
	var html strings.Builder
	for _, token := range tokens {
		text := escapeCode(strings.TrimSuffix(token.Value, "\n"))
		if class := chroma.StandardTypes[token.Type]; class != "" && strings.TrimSpace(text) != "" {
			text = `<span class="t-` + class + `">` + text + "</span>"
		}
		html.WriteString(text)
	}
	return html.String()
}

// escapeCode also shows the characters that would reorder a line, so that a reviewer reads what a compiler does.
func escapeCode(code string) string {
	return reordering.Replace(templ.EscapeString(strings.ToValidUTF8(code, "\ufffd")))
}

var reordering = func() *strings.Replacer {
	var pairs []string
	for _, char := range "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069" {
		pairs = append(pairs, string(char), fmt.Sprintf("<mark>%U</mark>", char))
	}
	return strings.NewReplacer(pairs...)
}()

func lineNumber(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}
