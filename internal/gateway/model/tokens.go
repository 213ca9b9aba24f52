package model

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// maxKept is how much of a string or a number is kept. It is enough for any name in a rule, however that is escaped.
const maxKept = 256

var errNotJSON = errors.New("the request is not plain JSON")

// tokens reads JSON in fixed memory. A decoder would hold each string whole, and one string can be a 30 MB document.
// It finds where a string ends, and leaves what is in the string for the provider to check.
type tokens struct {
	content *io.SectionReader
	in      *bufio.Reader
	// kept is the beginning of the last string or word, as it was written.
	kept []byte
}

func newTokens(content *io.SectionReader) *tokens {
	return &tokens{content: content, in: bufio.NewReaderSize(content, 32<<10), kept: make([]byte, 0, maxKept)}
}

// offset is how much has been read.
func (t *tokens) offset() int64 {
	buffered, _ := t.content.Seek(0, io.SeekCurrent)
	return buffered - int64(t.in.Buffered())
}

// next reads the next byte that is not white space. At the end of the content that is 0.
func (t *tokens) next() byte {
	for {
		c, _ := t.in.ReadByte()
		if c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
}

// text reads the rest of a string whose opening quote has been read.
func (t *tokens) text() error {
	t.kept = t.kept[:0]
	for {
		// With two bytes or more, there is always a whole escape or a whole character to pass.
		if _, err := t.in.Peek(2); err != nil {
			return errNotJSON
		}
		chunk, _ := t.in.Peek(t.in.Buffered())
		length, closed := measureText(chunk)
		t.keep(chunk[:length])
		if closed {
			_, _ = t.in.Discard(length + 1)
			return nil
		}
		_, _ = t.in.Discard(length)
	}
}

// measureText finds a string's closing quote. If the chunk has none, the length stops short of half an escape.
func measureText(chunk []byte) (length int, closed bool) {
	for {
		toQuote := bytes.IndexByte(chunk[length:], '"')
		if toQuote < 0 {
			return len(chunk) - oddBackslash(chunk), false
		}
		length += toQuote
		if oddBackslash(chunk[:length]) == 0 {
			return length, true
		}
		length++
	}
}

// oddBackslash is 1 if text ends in an odd number of backslashes, and else 0.
func oddBackslash(text []byte) int {
	end := len(text)
	for end > 0 && text[end-1] == '\\' {
		end--
	}
	return (len(text) - end) % 2
}

func (t *tokens) keep(chunk []byte) {
	if room := maxKept - len(t.kept); room > 0 {
		t.kept = append(t.kept, chunk[:min(room, len(chunk))]...)
	}
}

// name reads the rest of a member's name, and the colon. It leaves the name in kept, without its escapes.
func (t *tokens) name() error {
	if err := t.text(); err != nil {
		return err
	}
	if t.next() != ':' {
		return errNotJSON
	}
	if len(t.kept) == maxKept || bytes.IndexByte(t.kept, '\\') < 0 {
		return nil
	}
	var name string
	if json.Unmarshal([]byte(`"`+string(t.kept)+`"`), &name) != nil {
		return errNotJSON
	}
	t.kept = append(t.kept[:0], name...)
	return nil
}

// word reads the rest of a number, true, false or null.
func (t *tokens) word(first byte) error {
	t.kept = append(t.kept[:0], first)
	for len(t.kept) < maxKept {
		ahead, _ := t.in.Peek(1)
		if len(ahead) == 0 || bytes.ContainsAny(ahead, ",]} \n\r\t") {
			break
		}
		t.kept = append(t.kept, ahead[0])
		_, _ = t.in.Discard(1)
	}
	if !json.Valid(t.kept) {
		return errNotJSON
	}
	return nil
}

// items calls read for each item of an array or member of an object, with its first byte, up to the closing one.
func (t *tokens) items(closing byte, read func(first byte) error) error {
	first := t.next()
	if first == closing {
		return nil
	}
	for {
		if err := read(first); err != nil {
			return err
		}
		switch t.next() {
		case closing:
			return nil
		case ',':
			first = t.next()
		default:
			return errNotJSON
		}
	}
}

// ended reports whether nothing but white space is left.
func (t *tokens) ended() bool {
	for {
		c, err := t.in.ReadByte()
		if err != nil || !bytes.ContainsRune([]byte(" \n\r\t"), rune(c)) {
			return errors.Is(err, io.EOF)
		}
	}
}
