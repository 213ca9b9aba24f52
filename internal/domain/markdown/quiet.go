package markdown

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"
)

// proseBlocks reads blocks as a forge will once Quiet has escaped all HTML and every link definition.
var proseBlocks = Parser{parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(depthLimit{parser.NewParagraphParser()}, 0),
	util.Prioritized(parser.NewSetextHeadingParser(), 100),
	util.Prioritized(parser.NewThematicBreakParser(), 200),
	util.Prioritized(parser.NewListParser(), 300),
	util.Prioritized(parser.NewListItemParser(), 400),
	util.Prioritized(parser.NewCodeBlockParser(), 500),
	util.Prioritized(parser.NewATXHeadingParser(), 600),
	util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
	util.Prioritized(parser.NewBlockquoteParser(), 800),
	util.Prioritized(parser.NewParagraphParser(), 1000),
))}

// newlines spells each line's end alike, since goldmark alone takes a bare carriage return for text.
var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Quiet rewrites Markdown so that GitHub, Gitea and Linear notify nobody, load no image and hide none of it.
// It adds only marks that do not show, so links work and copied text is what was written: a mention becomes code,
// HTML becomes text, and an image becomes a link. Code is left as it is.
//
// Those services differ in how they read stray marks, so each mark is either used plainly or escaped.
func Quiet(s string) string {
	s = newlines.Replace(s)
	r := proseBlocks.parse(s)
	if r.tooDeep {
		fence := strings.Repeat("`", max(longestBackticks(s)+1, 3))
		return fence + "\n" + s + "\n" + fence
	}
	var out strings.Builder
	copied := 0
	replace := func(span Span, with string) {
		out.WriteString(s[copied:span.Start] + with)
		copied = span.End
	}
	_ = ast.Walk(r.root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Paragraph, *ast.TextBlock, *ast.Heading:
			spans, lines := linesOf(s, n)
			for i, line := range quietBlock(lines) {
				replace(spans[i], line)
			}
		case *ast.FencedCodeBlock:
			if n.Info != nil {
				info := Span{n.Info.Segment.Start, n.Info.Segment.Stop}
				replace(info, shownInfo(s, info))
			}
		}
		return ast.WalkContinue, nil
	})
	return out.String() + s[copied:]
}

// linesOf returns a block's lines, without the marks of the blocks around it and without their newlines.
func linesOf(s string, block ast.Node) (spans []Span, lines []string) {
	for _, segment := range block.Lines().Sliced(0, block.Lines().Len()) {
		line := strings.TrimSuffix(s[segment.Start:segment.Stop], "\n")
		spans = append(spans, Span{segment.Start, segment.Start + len(line)})
		lines = append(lines, line)
	}
	return spans, lines
}

var containerMark = regexp.MustCompile(`[^>\t]`)

// shownInfo moves whatever follows a fence's language into the block, since it is not drawn where it stands.
func shownInfo(s string, info Span) string {
	text := s[info.Start:info.End]
	gap := strings.IndexAny(text, " \t")
	if gap < 0 {
		return text
	}
	before := s[lineStart(s, info.Start):info.Start]
	indent := containerMark.ReplaceAllString(before[:strings.IndexAny(before, "`~")], " ")
	// The brackets keep the new line from closing the fence.
	return text[:gap] + "\n" + indent + "(" + strings.TrimSpace(text[gap:]) + ")"
}

// delimiterRow matches whatever some service may take for the line under a table's header.
var delimiterRow = regexp.MustCompile(`^[\s|:]*-[\s|:-]*$`)

// quietBlock returns as many lines as it is given.
func quietBlock(lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	header := len(lines)
	for i := 1; i < len(lines); i++ {
		if delimiterRow.MatchString(lines[i]) {
			header = i - 1
			break
		}
	}
	style := styleFor(strings.Join(lines, "\n"))
	var quiet []string
	if header > 0 {
		quiet = append(quiet, style.draw(readInline(strings.Join(lines[:header], "\n"))))
	}
	if header < len(lines) {
		style.inTable = true
		quiet = append(quiet, quietTable(lines[header:], style)...)
	}
	return strings.Split(escapeBlockStarts(strings.Join(quiet, "\n")), "\n")
}

var (
	// cell matches a table's cell with the pipe that ends it.
	cell       = regexp.MustCompile(`(?:\\+\|?|[^|\\])*\|?`)
	simpleCode = regexp.MustCompile("`[^`]+`")
	// listStart matches the start of a list that would end a table, though it would not end a paragraph.
	listStart = regexp.MustCompile(`^(\d{1,9})([.)](?:\s|$))|^()([-+*]\s*)$`)
)

// quietTable takes each cell by itself, because a service finds the cells before it finds code or links.
func quietTable(rows []string, style inlineStyle) (quiet []string) {
	columns := len(cellsOf(rows[1]))
	for i, row := range rows {
		if i > 1 {
			row = listStart.ReplaceAllString(fitRow(row, columns), `$1$3\$2$4`)
		}
		var drawn strings.Builder
		for _, c := range cell.FindAllString(row, -1) {
			drawn.WriteString(style.draw(readInline(c)))
		}
		quiet = append(quiet, drawn.String())
	}
	return quiet
}

func cellsOf(row string) []string {
	return cell.FindAllString(strings.TrimPrefix(strings.TrimSpace(row), "|"), -1)
}

// fitRow escapes the pipes by which a row has too many cells, since those cells would be dropped.
func fitRow(row string, columns int) string {
	if len(cellsOf(row)) <= columns {
		return row
	}
	cells := cellsOf(simpleCode.ReplaceAllStringFunc(row, escapePipes))
	last := min(columns, len(cells)) - 1
	rest := strings.Join(cells[last:], "")
	if inner, closed := strings.CutSuffix(rest, "|"); closed && !strings.HasSuffix(inner, `\`) {
		rest = inner
	}
	return "|" + strings.Join(cells[:last], "") + escapePipes(rest) + " |"
}

func escapePipes(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, `\|`, "|"), "|", `\|`)
}

var (
	// definition matches the start of a link's or a footnote's definition, which is not drawn.
	definition = regexp.MustCompile(`(?ms)^([ \t]*)(\[(?:[^\[\]\\]|\\.)*\]:|\[\^[^\]\n]*\]:)`)
	// foreignBlock matches the start of an item in Gitea's definition lists, or of one of Linear's folded sections.
	foreignBlock = regexp.MustCompile(`(?m)^([ \t]*)(:[ \t]|:$|\+\+\+)`)
)

// escapeBlockStarts keeps lines of prose from being read as anything else.
func escapeBlockStarts(prose string) string {
	return foreignBlock.ReplaceAllString(definition.ReplaceAllString(prose, `$1\$2`), `$1\$2`)
}

var marks = regexp.MustCompile("[\\\\`*_~|<>\\[\\]#&]")

// Escape makes plain text stay text in Markdown.
func Escape(text string) string { return marks.ReplaceAllString(text, `\$0`) }

// Literal is plain text as quiet Markdown. Its line breaks are kept, and its web addresses are links.
func Literal(text string) string {
	text = strings.ReplaceAll(newlines.Replace(text), "\n", "  \n")
	return escapeBlockStarts(styleFor(text).draw(readPlain(text)))
}

var codeOrWord = regexp.MustCompile("`[^`]*`|" + `[\p{Latin}\d@._/+-]*[\p{Latin}\d]`)

// QuietTitle puts the mentions in a title into code, which is the only mark that a forge draws there.
func QuietTitle(title string) string {
	return codeOrWord.ReplaceAllStringFunc(title, func(found string) string {
		if found[0] == '`' || !notifying.MatchString(found) {
			return found
		}
		return "`" + found + "`"
	})
}
