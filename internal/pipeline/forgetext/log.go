// Package forgetext puts what a forge holds into bounded plain text for an agent. The caller fences that text as data.
package forgetext

import (
	"context"
	"io"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
)

// CutMark opens a log of which the beginning is left out.
const CutMark = "[The earlier part of the log is left out.]\n"

// longestSecret is the most of a secret that is expected on one line.
const longestSecret = 8 << 10

// Logs is the part of a forge that has the checks' logs.
type Logs interface {
	Log(ctx context.Context, repository, checkID string, to io.Writer) error
}

// logEnd returns the end of a check's log, masked and quoted, in at most limit bytes, after CutMark if there is more.
// However long the log is, it holds only a few times limit. It fails as the forge's Log does.
func logEnd(
	ctx context.Context, from Logs, repository, checkID string, limit int, masker *secret.Masker,
) (string, error) {
	// Terminal codes and times often make up more than half of a log.
	end := tail{keep: 4*limit + longestSecret}
	if err := from.Log(ctx, repository, checkID, &end); err != nil {
		return "", err
	}
	raw, cut := end.text()
	text := masker.MaskInput(Plain(raw))
	if cut {
		text = afterCut(text)
	}
	text = Quoted(text)
	if len(text) > limit {
		cut = true
		text = chat.ClipStart(text, limit)
		if first, rest, _ := strings.Cut(text, "\n"); len(first) < len(rest) {
			text = rest
		}
	}
	if cut {
		return CutMark + text, nil
	}
	return text, nil
}

// afterCut drops a first line that has lost its beginning, or as much of a long one as could be the rest of a secret.
func afterCut(text string) string {
	if first, rest, _ := strings.Cut(text, "\n"); len(first) <= longestSecret {
		return rest
	}
	return chat.ClipStart(text, len(text)-longestSecret)
}

// tail keeps the last bytes that are written to it.
type tail struct {
	keep    int
	held    []byte
	written int64
}

func (t *tail) Write(p []byte) (int, error) {
	t.written += int64(len(p))
	t.held = append(t.held, p[max(len(p)-t.keep, 0):]...)
	if len(t.held) > 2*t.keep {
		t.held = append(t.held[:0], t.held[len(t.held)-t.keep:]...)
	}
	return len(p), nil
}

func (t *tail) text() (text string, cut bool) {
	return string(t.held[max(len(t.held)-t.keep, 0):]), t.written > int64(t.keep)
}

// lineTime is what Actions puts before each line.
var lineTime = regexp.MustCompile(`^\x{feff}?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z `)

// Plain is a program's output as a terminal would leave it: with no codes, and no text that was written over.
func Plain(output string) string {
	var out strings.Builder
	// Each line is cleaned by itself, so that a code which is never closed hides nothing after it.
	for line := range strings.Lines(strings.ToValidUTF8(output, "\ufffd")) {
		line = strings.TrimRight(line, "\r\n")
		line = lineTime.ReplaceAllString(line, "")
		line = line[strings.LastIndexByte(line, '\r')+1:]
		out.WriteString(strings.Map(visible, ansi.Strip(line)))
		out.WriteByte('\n')
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// visible drops the characters that no person would see.
func visible(r rune) rune {
	if r != '\t' && chat.IsHidden(r) {
		return -1
	}
	return r
}
