package forgetext

import (
	"context"
	"errors"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
)

// LogPart is the text of a log's bytes from Start up to End.
type LogPart struct {
	Text       string
	Start, End int64
}

// LogBefore returns the part of a check's log that ends at a byte, or with 0 at the log's end, as masked plain text of
// at most limit bytes. The part before it ends at its Start. LogBefore holds a few times limit, and fails as Log does.
func LogBefore(
	ctx context.Context, from Logs, repository, checkID string, before int64, limit int, masker *secret.Masker,
) (LogPart, error) {
	// A margin on each side lets a secret be seen whole, wherever the part is cut.
	w := window{tail: tail{keep: limit + 2*longestSecret}, before: before}
	if err := from.Log(ctx, repository, checkID, &w); err != nil && !w.full {
		return LogPart{}, err
	}
	raw, _ := w.text()
	offset := w.written - int64(len(raw))
	end := len(raw)
	if before > 0 && before < w.written {
		end = int(before - offset)
	}
	clean := func(upTo int) string { return masker.MaskInput(Plain(raw[:upTo] + "\n")) }
	all := clean(len(raw))
	place := func(at int) int { return chat.CharStart(all, min(len(clean(at)), len(all))) }
	last := place(end)
	// Text can grow as it is cleaned, so less of the log is taken until it fits.
	for size := limit; ; size /= 2 {
		start := lineStart(raw, max(end-size, 0), end)
		text := all[min(place(start), last):last]
		if len(text) <= limit {
			return LogPart{Text: text, Start: offset + int64(start), End: offset + int64(end)}, nil
		}
	}
}

// lineStart moves a cut on to the beginning of a line, if one is in the first half of the way to end.
func lineStart(raw string, at, end int) int {
	if at == 0 {
		return 0
	}
	return at + strings.IndexByte(raw[at:(at+end)/2], '\n') + 1
}

var errWindowFull = errors.New("the rest of the log is not wanted")

// window is a tail that stops the download a margin after the byte before, unless that is 0.
type window struct {
	tail
	before int64
	full   bool
}

func (w *window) Write(p []byte) (int, error) {
	past := w.written + int64(len(p)) - longestSecret - w.before
	if w.before == 0 || past <= 0 {
		return w.tail.Write(p)
	}
	w.full = true
	n, _ := w.tail.Write(p[:int64(len(p))-past]) // a tail takes everything
	return n, errWindowFull
}
