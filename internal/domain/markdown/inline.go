package markdown

import (
	"html"
	"net/url"
	"regexp"
	"strings"
)

// pieceKind is what a piece of a paragraph is.
type pieceKind int

const (
	// prosePiece is Markdown with no code, link or HTML in it. Its emphasis is left to the service.
	prosePiece pieceKind = iota
	// codePiece is a code span's content, on one line.
	codePiece
	// addressPiece is a web address that needs no marks around it, and markedAddressPiece one that does.
	addressPiece
	markedAddressPiece
	// linkStartPiece and linkEndPiece stand around a link's text. The end holds the link's target.
	linkStartPiece
	linkEndPiece
	// breakPiece is a <br>.
	breakPiece
)

type piece struct {
	kind pieceKind
	text string
}

// inlineReader cuts a paragraph into pieces. It is stricter than any service, and reads what it doubts as prose.
type inlineReader struct {
	s      string
	at     int
	pieces []piece
	// literal is set when s is plain text.
	literal bool
	// open holds the index of each "[" that may yet begin a link.
	open []int
	// backticks holds, for each length, where the runs of that many backticks begin.
	backticks map[int][]int
}

var (
	backtickRun  = regexp.MustCompile("`+")
	addressStart = regexp.MustCompile(`^(?:(?i:https?|ftp)://|www\.)`)
	autolink     = regexp.MustCompile("^<((?i:https?)://[^\\x00-\\x20<>`|\\\\]+)>")
	entity       = regexp.MustCompile(`^&#?\w+;`)
	lineBreak    = regexp.MustCompile(`^<br ?/?>`)
	// linkTail matches "](target "title")", all on one line.
	linkTail = regexp.MustCompile(`^\]\( *(?:<([^<>\n]*)>|((?:\\[()]|[^\s()<]|\([^\s()]*\))+))( +"[^"\n]*")? *\)`)
	// plainAddress matches an address that does no harm where a service does not link it, and plainEnd what may follow
	// one. A service takes anything else that follows into the address, even the backslash of an escape.
	plainAddress = regexp.MustCompile(`^[^@\[\]$]*$`)
	plainEnd     = regexp.MustCompile(`^[.,:;!?*_~)'"]{0,9}(?:[ \t\n]|$)`)
	profile      = regexp.MustCompile(`(?i)linear\.app.*/profiles/`)
)

// maxTail bounds the search for the end of a link's target.
const maxTail = 2000

const punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

func readInline(s string) []piece {
	r := inlineReader{s: s, backticks: map[int][]int{}}
	for _, run := range backtickRun.FindAllStringIndex(s, -1) {
		r.backticks[run[1]-run[0]] = append(r.backticks[run[1]-run[0]], run[0])
	}
	for r.at < len(s) {
		switch s[r.at] {
		case '\\':
			r.readEscape()
		case '`':
			r.readCode()
		case '<':
			r.readAngle()
		case '[':
			r.open = append(r.open, len(r.pieces))
			r.take(1, prosePiece, "[")
		case ']':
			r.readLinkEnd()
		default:
			r.readText(s[r.at : r.at+1])
		}
	}
	if strings.Contains(s, "](") {
		escapeBrackets(r.pieces, len(checkbox.FindString(s)))
	}
	return r.pieces
}

// checkbox matches the mark of a task or of an alert.
var checkbox = regexp.MustCompile(`^\[(?:[ xX]|![A-Z]+)\]\s`)

// escapeBrackets escapes the brackets that are no link's, from an index on, so that none can pair with a link's.
func escapeBrackets(pieces []piece, from int) {
	for i := from; i < len(pieces); i++ {
		if p := pieces[i]; p.kind == prosePiece && (p.text == "[" || p.text == "]" || p.text == `]\(`) {
			pieces[i].text = `\` + p.text
		}
	}
}

// readPlain reads text in which nothing is a mark.
func readPlain(s string) []piece {
	r := inlineReader{s: s, literal: true}
	for r.at < len(s) {
		next := s[r.at : r.at+1]
		if strings.Contains(punctuation, next) {
			next = Escape(next)
		}
		r.readText(next)
	}
	return r.pieces
}

// take adds a piece for the next n bytes.
func (r *inlineReader) take(n int, kind pieceKind, text string) {
	r.pieces = append(r.pieces, piece{kind, text})
	r.at += n
}

func (r *inlineReader) readEscape() {
	rest := r.s[r.at:]
	if len(rest) > 1 && strings.Contains(punctuation+"\n", rest[1:2]) {
		r.take(2, prosePiece, rest[:2])
		return
	}
	// A lone backslash would escape a mark that is put after it.
	r.take(1, prosePiece, `\\`)
}

func (r *inlineReader) readCode() {
	rest := r.s[r.at:]
	n := len(rest) - len(strings.TrimLeft(rest, "`"))
	closers := r.backticks[n]
	for len(closers) > 0 && closers[0] <= r.at {
		closers = closers[1:]
	}
	r.backticks[n] = closers
	if len(closers) == 0 {
		r.take(n, prosePiece, strings.Repeat("\\`", n))
		return
	}
	code := r.s[r.at+n : closers[0]]
	if strings.HasPrefix(code, " ") && strings.HasSuffix(code, " ") && strings.Trim(code, " ") != "" {
		code = code[1 : len(code)-1]
	}
	// Each line gets its own span, so that it is code whichever block a service takes the line for.
	for i, line := range strings.Split(code, "\n") {
		if i > 0 {
			r.take(0, prosePiece, "\n")
		}
		r.take(0, codePiece, line)
	}
	r.at = closers[0] + n
}

func (r *inlineReader) readAngle() {
	rest := r.s[r.at:]
	if m := autolink.FindStringSubmatch(rest); m != nil {
		r.take(len(m[0]), markedAddressPiece, m[1])
	} else if tag := lineBreak.FindString(rest); tag != "" && r.at > 0 {
		r.take(len(tag), breakPiece, tag)
	} else if strings.HasPrefix(rest, "< ") {
		r.take(1, prosePiece, "<")
	} else {
		r.take(1, prosePiece, `\<`)
	}
}

func (r *inlineReader) readLinkEnd() {
	start := -1
	if n := len(r.open); n > 0 {
		start, r.open = r.open[n-1], r.open[:n-1]
	}
	rest := r.s[r.at:]
	if !strings.HasPrefix(rest, "](") {
		r.take(1, prosePiece, "]")
		return
	}
	var m []string
	if start >= 0 {
		m = linkTail.FindStringSubmatch(rest[:min(len(rest), maxTail)])
	}
	if m == nil || isProfile(m[1]+m[2]) {
		r.take(2, prosePiece, `]\(`)
		return
	}
	target := decode(m[1] + m[2])
	r.pieces[start].kind = linkStartPiece
	if start == len(r.pieces)-1 {
		// A link with no text would not show.
		r.pieces = append(r.pieces, readPlain(target)...)
	}
	r.take(len(m[0]), linkEndPiece, target)
	// A title shows only under the pointer, so it follows the link.
	r.pieces = append(r.pieces, readPlain(m[3])...)
	// Links do not nest.
	r.open = nil
}

// readText takes a web address if one begins here, and otherwise one byte, which is spelled as given.
func (r *inlineReader) readText(spelled string) {
	rest := r.s[r.at:]
	var scheme string
	if strings.Contains("hHfF", rest[:1]) || rest[0] == 'w' && (r.at == 0 || !isAlphanumeric(r.s[r.at-1])) {
		scheme = addressStart.FindString(rest)
	}
	if scheme == "" {
		r.take(1, prosePiece, spelled)
		return
	}
	address := rest[:r.addressLength(rest)]
	switch {
	case len(address) <= len(scheme):
		r.take(len(scheme), prosePiece, strings.NewReplacer(":", `\:`, ".", `\.`).Replace(scheme))
	case isPlain(address) && r.standsApart(len(address)):
		r.take(len(address), addressPiece, address)
	default:
		r.take(len(address), markedAddressPiece, address)
	}
}

// standsApart reports whether the next n bytes have only spaces and unescaped punctuation around them.
func (r *inlineReader) standsApart(n int) bool {
	if r.at > 0 && !strings.Contains(" \t\n(*_~'\"", r.s[r.at-1:r.at]) {
		return false
	}
	end := plainEnd.FindStringIndex(r.s[r.at+n:])
	return end != nil && (!r.literal || !marks.MatchString(r.s[r.at+n:][:end[1]]))
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// addressLength leaves out closing punctuation, and a bracket that the address did not open.
func (r *inlineReader) addressLength(s string) int {
	end, depth := 0, 0
	for ; end < len(s) && s[end] > ' ' && !strings.Contains("<>`|\\\"\x7f", s[end:end+1]); end++ {
		switch s[end] {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		// Inside a link, what looks like an entity would be drawn as one.
		if depth < 0 || r.literal && s[end] == '&' && entity.MatchString(s[end:]) {
			break
		}
	}
	return len(strings.TrimRight(s[:end], ".,:;!?*_~'(["))
}

func isPlain(address string) bool { return plainAddress.MatchString(html.UnescapeString(address)) }

// isProfile reports whether Linear would turn an address into a mention.
func isProfile(address string) bool {
	address = decode(address)
	if unescaped, err := url.PathUnescape(address); err == nil {
		address = unescaped
	}
	return profile.MatchString(address)
}

var escapeOrEntity = regexp.MustCompile(`\\[[:punct:]]|&#?\w+;`)

// decode returns prose as it is shown, on one line.
func decode(prose string) string {
	return escapeOrEntity.ReplaceAllStringFunc(prose, func(found string) string {
		if found[0] == '\\' {
			return found[1:]
		}
		return strings.ReplaceAll(newlines.Replace(html.UnescapeString(found)), "\n", " ")
	})
}
