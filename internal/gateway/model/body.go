package model

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxField is the most that field reads.
const maxField = 64 << 10

// body is a request's JSON object. It is held whole, since it must be screened and signed before any of it is sent,
// and may have to be sent again.
type body struct {
	*spool
	// searches is true if the request offers the model a web search.
	searches bool
	// members are those at the top level, by their folded names.
	members map[string]member
	// changed has whole members that take the place of the request's own, or are added to them.
	changed map[string]string
}

// member is where one lies in the content: from its name, through its value, to its end.
type member struct{ name, value, end int64 }

// fold gives the one name for all that some provider's parser takes to be the same.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// readBody screens a request as it arrives. Its length is negative if that is not known.
func readBody(content io.Reader, length int64, rules screenRules, scratch string) (*body, error) {
	if length > maxRequest {
		return nil, errLongRequest
	}
	b := &body{spool: newSpool(scratch, length), members: map[string]member{}}
	var err error
	b.searches, err = rules.screen(io.TeeReader(content, b.spool), b.members)
	if err != nil {
		b.close()
		// A caller that is still sending would not read the refusal.
		_, _ = io.CopyN(io.Discard, content, maxRequest)
		return nil, err
	}
	return b, nil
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
		return []piece{b.section(0, b.size)}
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
