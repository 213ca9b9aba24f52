package model

import (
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
	in     io.Reader
	buffer []byte
	// unread is the part of the buffer that is still to be looked at, and received counts all that has been in it.
	unread   []byte
	received int64
	// readErr is why no more comes, which at the end of the content is io.EOF.
	readErr error
	// kept is the beginning of the last string or word, as it was written.
	kept []byte
}

func newTokens(in io.Reader) *tokens {
	return &tokens{in: in, buffer: make([]byte, 64<<10), kept: make([]byte, 0, maxKept)}
}

// offset is how much has been looked at.
func (t *tokens) offset() int64 { return t.received - int64(len(t.unread)) }

// receive adds to what is unread, and reports whether it could.
func (t *tokens) receive() bool {
	left := copy(t.buffer, t.unread)
	added := 0
	for added == 0 && t.readErr == nil {
		added, t.readErr = t.in.Read(t.buffer[left:])
	}
	t.unread = t.buffer[:left+added]
	t.received += int64(added)
	return added > 0
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// skipSpace reports whether anything follows the white space.
func (t *tokens) skipSpace() bool {
	for len(t.unread) > 0 || t.receive() {
		if !isSpace(t.unread[0]) {
			return true
		}
		t.unread = t.unread[1:]
	}
	return false
}

// next reads the next byte that is not white space. At the end of the content that is 0.
func (t *tokens) next() byte {
	if !t.skipSpace() {
		return 0
	}
	c := t.unread[0]
	t.unread = t.unread[1:]
	return c
}

// text reads the rest of a string whose opening quote has been read.
func (t *tokens) text() error {
	t.kept = t.kept[:0]
	for {
		length, closed := measureText(t.unread)
		t.keep(t.unread[:length])
		if closed {
			t.unread = t.unread[length+1:]
			return nil
		}
		t.unread = t.unread[length:]
		if !t.receive() {
			return errNotJSON
		}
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
	for len(t.kept) < maxKept && (len(t.unread) > 0 || t.receive()) {
		c := t.unread[0]
		if isSpace(c) || c == ',' || c == ']' || c == '}' {
			break
		}
		t.kept = append(t.kept, c)
		t.unread = t.unread[1:]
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
