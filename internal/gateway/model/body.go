package model

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxRequest is above what any provider takes.
	maxRequest = 64 << 20
	// maxInMemory is the largest request that is held in memory. A larger one is held in a file.
	maxInMemory = 2 << 20
	// maxField is the most that field reads.
	maxField = 64 << 10
)

var (
	errLongRequest = fmt.Errorf("the request is over %d MiB", maxRequest>>20)
	errNoRoom      = errors.New("the server's disk could not hold the request")
)

// body is a request's JSON object. It is held whole, since it must be screened and signed before any of it is sent,
// and may have to be sent again.
type body struct {
	content *io.SectionReader
	// file is nil if the content is in memory.
	file *os.File
	// members are those at the top level, by their folded names. The screen fills them in.
	members map[string]member
	// changed has whole members that take the place of the request's own, or are added to them.
	changed map[string]string
}

// member is where one lies in the content: from its name, through its value, to its end.
type member struct{ name, value, end int64 }

// fold gives the one name for all that some provider's parser takes to be the same.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// readBody takes a request's body. A large one goes to a file in the scratch folder.
func readBody(r *http.Request, scratch string) (*body, error) {
	if r.ContentLength > maxRequest {
		return nil, errLongRequest
	}
	var head bytes.Buffer
	if r.ContentLength <= maxInMemory {
		head.Grow(int(r.ContentLength) + bytes.MinRead + 1)
		if _, err := head.ReadFrom(io.LimitReader(r.Body, maxInMemory+1)); err != nil {
			return nil, err
		}
		if head.Len() <= maxInMemory {
			return bodyOf(head.Bytes()), nil
		}
	}
	return spill(io.MultiReader(&head, r.Body), scratch)
}

func bodyOf(content []byte) *body {
	return &body{content: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))}
}

func spill(content io.Reader, scratch string) (*body, error) {
	file, err := os.CreateTemp(scratch, "call-")
	if err != nil {
		return nil, errNoRoom
	}
	// Without a name, the file does not outlast a crash.
	_ = os.Remove(file.Name())
	size, err := io.Copy(file, io.LimitReader(content, maxRequest+1))
	if _, ofFile := errors.AsType[*os.PathError](err); ofFile {
		err = errNoRoom
	}
	if err == nil && size > maxRequest {
		err = errLongRequest
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &body{content: io.NewSectionReader(file, 0, size), file: file}, nil
}

func (b *body) close() {
	if b.file != nil {
		b.file.Close()
	}
}

func (b *body) section(from, to int64) *io.SectionReader {
	return io.NewSectionReader(b.content, from, to-from)
}

// field returns a top-level value as the caller sent it. One that is missing or long is empty.
func (b *body) field(name string) gjson.Result {
	m, ok := b.members[name]
	if !ok || m.end-m.value > maxField {
		return gjson.Result{}
	}
	raw, _ := io.ReadAll(b.section(m.value, m.end))
	return gjson.ParseBytes(raw)
}

// set gives a top-level member a value, which is JSON.
func (b *body) set(name string, value []byte) {
	if b.changed == nil {
		b.changed = map[string]string{}
	}
	b.changed[name] = fmt.Sprintf("%s:%s", quote(name), value)
}

// piece is a part of what is sent.
type piece interface {
	io.Reader
	Size() int64
}

// pieces returns what is to be sent, in order.
func (b *body) pieces() []piece {
	if len(b.changed) == 0 {
		return []piece{b.section(0, b.content.Size())}
	}
	changed := slices.Sorted(maps.Values(b.changed))
	all := []piece{strings.NewReader("{" + strings.Join(changed, ","))}
	for _, name := range slices.Sorted(maps.Keys(b.members)) {
		m := b.members[name]
		if b.changed[name] == "" {
			all = append(all, strings.NewReader(","), b.section(m.name, m.end))
		}
	}
	return append(all, strings.NewReader("}"))
}

// attach makes this the request's body, which GetBody then gives again as often as needed.
func (b *body) attach(r *http.Request) {
	r.TransferEncoding = nil
	r.ContentLength = 0
	for _, p := range b.pieces() {
		r.ContentLength += p.Size()
	}
	r.Body = b.open()
	r.GetBody = func() (io.ReadCloser, error) { return b.open(), nil }
}

func (b *body) open() io.ReadCloser {
	var readers []io.Reader
	for _, p := range b.pieces() {
		readers = append(readers, p)
	}
	return bodyReader{Reader: io.MultiReader(readers...), of: b}
}

// bodyReader leads from a request back to its body.
type bodyReader struct {
	io.Reader
	of *body
}

func (bodyReader) Close() error { return nil }

// copyBody returns the body that was attached to a request, as a copy that one attempt may change.
func copyBody(r *http.Request) (*body, error) {
	opened, err := r.GetBody()
	if err != nil {
		return nil, err
	}
	reader, ok := opened.(bodyReader)
	if !ok {
		return nil, errors.New("the request was not screened")
	}
	b := *reader.of
	b.changed = maps.Clone(b.changed)
	return &b, nil
}
