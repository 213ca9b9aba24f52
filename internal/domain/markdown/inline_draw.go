package markdown

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

// inlineStyle is what must be known of a whole block to draw a part of it.
type inlineStyle struct {
	inTable bool
	// hasMath is set where two dollar signs could make a formula of what is between them.
	hasMath bool
}

func styleFor(block string) inlineStyle { return inlineStyle{hasMath: strings.Count(block, "$") > 1} }

const (
	// wordPart is one character of a name, a path or an email address, however it is spelled.
	wordPart = `(?:[\p{Latin}\d@._/+-]|\\[@._/+-]|&#?\w+;)`
	// wikiLink is Gitea's [[name]], which can load an image. Gitea finds it in the drawn text, so no escape stops it.
	wikiLink = `\\?\[\\?\[(?:[^\n|]{0,80}?\\?\]\\?\])?`
)

var (
	// proseToken also matches the other escapes, so that no match begins inside one.
	proseToken = regexp.MustCompile(wikiLink + `|` + wordPart + `+|\\.|\$`)
	// notifying matches a word in which GitHub or Gitea could find a mention, or Linear a profile. An "@" after a
	// letter or a digit is none, unless an email address ends there.
	notifying     = regexp.MustCompile(`(?:^|[^A-Za-z0-9]|@.*)@[\w-]|` + profile.String())
	bracketEntity = regexp.MustCompile(`\\.|&(?:#0*91|#[xX]0*5[bB]|lbrack|lsqb);`)
	// wordCore leaves out the underscores of emphasis and a sentence's last dot.
	wordCore = regexp.MustCompile(`^(_*)((?:\\.|[^\\])+?)([._]*)$`)
)

// inlineWriter writes pieces as Markdown that every service reads alike.
type inlineWriter struct {
	inlineStyle
	out []byte
	// code is the content of a span that is not written yet. Two spans that touched would be read as one run of marks.
	code   strings.Builder
	inLink bool
}

func (style inlineStyle) draw(pieces []piece) string {
	w := inlineWriter{inlineStyle: style}
	var prose strings.Builder
	for _, p := range pieces {
		if p.kind == prosePiece {
			prose.WriteString(p.text)
			continue
		}
		w.writeProse(prose.String())
		prose.Reset()
		w.writePiece(p)
	}
	w.writeProse(prose.String())
	w.closeCode()
	return string(w.out)
}

func (w *inlineWriter) writePiece(p piece) {
	switch p.kind {
	case codePiece:
		w.code.WriteString(p.text)
	case addressPiece, markedAddressPiece:
		w.writeAddress(p)
	case linkStartPiece:
		w.startLink("Image: ")
	case linkEndPiece:
		w.endLink(p.text)
	case breakPiece:
		// Only in a table is there no other way to break a line.
		if !w.inTable {
			w.write(`\`)
		}
		w.write(p.text)
	case prosePiece:
		w.writeProse(p.text)
	}
}

func (w *inlineWriter) write(markdown string) {
	if markdown != "" {
		w.closeCode()
		w.out = append(w.out, markdown...)
	}
}

func (w *inlineWriter) closeCode() {
	code := w.code.String()
	if code == "" {
		return
	}
	w.code.Reset()
	if w.inTable {
		code = escapePipes(code)
	}
	padded := code[0] == ' ' && code[len(code)-1] == ' ' && strings.Trim(code, " ") != ""
	if padded || code[0] == '`' || code[len(code)-1] == '`' {
		code = " " + code + " "
	}
	mark := strings.Repeat("`", longestBackticks(code)+1)
	w.out = append(w.out, mark+code+mark...)
}

func longestBackticks(s string) (longest int) {
	for _, run := range backtickRun.FindAllString(s, -1) {
		longest = max(longest, len(run))
	}
	return longest
}

func (w *inlineWriter) writeProse(prose string) {
	prose = bracketEntity.ReplaceAllStringFunc(prose, func(found string) string {
		if found[0] == '&' {
			return `\[`
		}
		return found
	})
	written := 0
	for _, at := range proseToken.FindAllStringIndex(prose, -1) {
		w.write(prose[written:at[0]])
		w.writeToken(prose[at[0]:at[1]])
		written = at[1]
	}
	w.write(prose[written:])
}

func (w *inlineWriter) writeToken(token string) {
	shown := decode(token)
	switch {
	case token == "$" && w.hasMath:
		w.write(`\$`)
	case strings.HasPrefix(shown, "[["):
		w.code.WriteString(shown)
	case notifying.MatchString(shown):
		m := wordCore.FindStringSubmatch(token)
		w.write(m[1])
		w.code.WriteString(decode(m[2]))
		w.write(m[3])
	default:
		w.write(token)
	}
}

func (w *inlineWriter) writeAddress(p piece) {
	switch {
	case isProfile(p.text), w.inLink && !isPlain(p.text):
		w.code.WriteString(p.text)
	case w.inLink:
		w.write(Escape(p.text))
	case p.kind == addressPiece:
		w.write(p.text)
	case strings.HasPrefix(p.text, "www."):
		w.startLink(`\!`)
		w.code.WriteString(p.text)
		w.endLink("http://" + p.text)
	default:
		w.write("<" + p.text + ">")
	}
}

// startLink keeps a link from being an image. It replaces a "!" that begins a word with the given text.
func (w *inlineWriter) startLink(image string) {
	w.closeCode()
	before, isImage := bytes.CutSuffix(w.out, []byte("!"))
	backslashes := len(before) - len(bytes.TrimRight(before, `\`))
	if isImage && backslashes%2 == 0 {
		if len(before) > 0 && !strings.Contains(" \t\n([", string(before[len(before)-1:])) {
			image = `\!`
		}
		w.out = before
		w.write(image)
	}
	w.write("[")
	w.inLink = true
}

var (
	// targetMark matches what would be a mark in a link's target, if a service took the target for prose.
	targetMark = regexp.MustCompile("[\\x00-\\x20()<>\\[\\]`|\\\\]")
	// webTarget matches a target that every service would link even then.
	webTarget = regexp.MustCompile(`^(?i:https?://[a-z0-9][a-z0-9.:-]*/|mailto:[\w.+-]*[a-z0-9]@[\w.-]+$)`)
)

func (w *inlineWriter) endLink(target string) {
	target = targetMark.ReplaceAllStringFunc(target, func(mark string) string { return fmt.Sprintf("%%%02X", mark[0]) })
	if !webTarget.MatchString(target) {
		target = strings.ReplaceAll(target, "@", "%40")
	}
	w.write("](" + target + ")")
	w.inLink = false
}
