package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"parley/internal/app/resource"
	"parley/internal/domain/markdown"
)

// pipePatience is how long a pipe may stay silent before it counts as idle. Many programs hand their children a pipe
// that they never write to or close, and nothing but time tells that from a slow writer.
const pipePatience = 3 * time.Second

// stdinMode is the value of --stdin.
type stdinMode string

const (
	stdinAuto   stdinMode = "auto"
	stdinWait   stdinMode = "wait"
	stdinIgnore stdinMode = "ignore"
)

func (m *stdinMode) String() string { return string(*m) }
func (m *stdinMode) Type() string   { return "MODE" }

func (m *stdinMode) Set(value string) error {
	*m = stdinMode(value)
	if !slices.Contains([]stdinMode{stdinAuto, stdinWait, stdinIgnore}, *m) {
		return errors.New("it is auto, wait or ignore")
	}
	return nil
}

// isDevice reports whether stdin is a terminal, /dev/null or closed, none of which is a pipe or a file.
func isDevice(stdin io.Reader) bool {
	f, isFile := stdin.(*os.File)
	if !isFile {
		return false
	}
	info, err := f.Stat()
	return err != nil || info.Mode()&fs.ModeCharDevice != 0 || isTerminal(f)
}

// piped is input that is read in the background, so that a wait for it can end.
type piped struct {
	// begun is closed at the first byte, and ended once data and err are set.
	begun, ended chan struct{}
	data         []byte
	err          error
}

// readPiped reads up to one byte more than limit.
func readPiped(from io.Reader, limit int64) *piped {
	p := &piped{begun: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		buffered := bufio.NewReader(from)
		if _, err := buffered.Peek(1); err != nil {
			if !errors.Is(err, io.EOF) {
				p.err = err
			}
			return
		}
		close(p.begun)
		p.data, p.err = io.ReadAll(io.LimitReader(buffered, limit+1))
	}()
	return p
}

func (p *piped) hasBegun() bool {
	select {
	case <-p.begun:
		return true
	default:
		return false
	}
}

// endsSoon waits for the end of the input for as long as pipePatience.
func (p *piped) endsSoon(ctx context.Context) bool {
	select {
	case <-p.ended:
	case <-ctx.Done():
	case <-time.After(pipePatience):
		return false
	}
	return true
}

func (p *piped) wait(ctx context.Context) ([]byte, error) {
	select {
	case <-p.ended:
		return p.data, p.err
	case <-ctx.Done():
		return nil, errors.New("interrupted; nothing was sent")
	}
}

// readText reads what is to be part of a message. A byte order mark, as PowerShell writes, gives its encoding.
func readText(stdin io.Reader) *piped {
	return readPiped(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)), resource.MaxText)
}

// withPiped puts input under the words, in a code block that nothing in the input can close.
func withPiped(words, input string) string {
	if strings.TrimSpace(input) == "" {
		return words
	}
	return words + "\n\n" + strings.TrimSuffix(markdown.Fenced("", input), "\n")
}

func checkText(text string) error {
	if len(text) > resource.MaxText {
		return fmt.Errorf("the text, with what is piped, is over %d KiB; send less, or attach stdin with --file -",
			resource.MaxText>>10)
	}
	if !utf8.ValidString(text) {
		return errors.New("the text is not UTF-8; convert it with `iconv -t utf-8`, or attach stdin with --file -")
	}
	return nil
}
