package service

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"parley/internal/workspace/sandbox"
)

const (
	// maxLog is the size at which NAME.log becomes NAME.log.1.
	maxLog = 1 << 20
	// logStall is how long a log's writer may be stuck before the log is given up.
	logStall = 5 * time.Second
	// A failure has up to tailLines lines of the output, in up to tailBytes.
	tailLines, tailBytes = 20, 2 << 10
)

// logScript appends pieces of its input to the file $1, and sets the file aside before it passes $2 bytes. Each piece
// follows a line with its size, so that the script can count bytes without waiting for more of them.
const logScript = `LC_ALL=C
mkdir -p "${1%/*}"
: >>"$1"
size=$(wc -c <"$1")
while read -r n && read -r -N "$n" piece; do
	if ((size + n > $2)); then
		mv -f "$1" "$1.1"
		size=0
	fi
	[[ -e $1 ]] || mkdir -p "${1%/*}"
	printf %s "$piece" >>"$1"
	((size += n))
done`

// logFile is a log in a box's scratch folder, which only the box's own programs can write to. Its writer runs apart
// from the service, so that it outlasts the signal that stops the service.
type logFile struct{ writer sandbox.Process }

func openLog(ctx context.Context, box sandbox.Box, path string) (*logFile, error) {
	writer, err := box.Start(ctx, bash(logScript, path, strconv.Itoa(maxLog)))
	return &logFile{writer: writer}, err
}

// Write never fails, since a service should run even if its log is lost.
func (l *logFile) Write(piece []byte) (int, error) {
	// bash cannot hold a NUL.
	text := bytes.ReplaceAll(piece, []byte{0}, nil)
	if len(text) > 0 {
		defer time.AfterFunc(logStall, l.writer.Kill).Stop()
		_, _ = fmt.Fprintf(l.writer.Stdin(), "%d\n%s", len(text), text)
	}
	return len(piece), nil
}

// close waits until the file has all that was written.
func (l *logFile) close() {
	defer time.AfterFunc(logStall, l.writer.Kill).Stop()
	l.writer.Stdin().Close()
	// The box keeps a program's output open until it has been read.
	_, _ = io.Copy(io.Discard, l.writer.Stdout())
	_ = l.writer.Wait() // a lost log is no failure of the service
}

// tail keeps the last lines that are written to it. It is safe for concurrent use.
type tail struct {
	mu   sync.Mutex
	kept []byte
	// cut is true if kept may begin within a line.
	cut bool
}

func (t *tail) Write(piece []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, piece...)
	if len(t.kept) > tailBytes {
		t.kept = t.kept[len(t.kept)-tailBytes:]
		t.cut = true
	}
	return len(piece), nil
}

// String gives only whole lines, since the end of a secret would not be masked without its beginning.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.ReplaceAll(strings.ToValidUTF8(string(t.kept), "\uFFFD"), "\x00", "")
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	if t.cut {
		lines[0] = "…"
	}
	return strings.Join(lines[max(len(lines)-tailLines, 0):], "\n")
}
