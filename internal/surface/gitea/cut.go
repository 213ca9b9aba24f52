package gitea

import (
	"io"
	"net/http"

	"parley/internal/domain/chat"
)

// The server sets no limit on a post's size, or on the posts in one answer.
const (
	// maxBody is how much is kept of a post, and shortBody of each after the first wholePosts in a list.
	maxBody, shortBody = 64 << 10, 4 << 10
	wholePosts         = 500
	// maxString is room for more than maxBody in JSON, where one byte may take six.
	maxString = 7 * maxBody

	cutMark = "\n\n[Parley has cut this text.]"
)

// cut shortens a post that has so many before it in its list. A post by Parley keeps its tag.
func cut(raw string, before int) string {
	limit := maxBody
	if before >= wholePosts {
		limit = shortBody
	}
	if len(raw) <= limit {
		return raw
	}
	end := cutMark + tagOf(raw)
	return chat.Clip(raw, limit-len(end)) + end
}

// shortStrings is a transport for JSON that drops the rest of each string past maxString as it arrives. One huge
// comment then neither fills the memory nor makes its thread unreadable.
type shortStrings struct{ http.RoundTripper }

func (s shortStrings) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := s.RoundTripper.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	resp.Body = &stringCutter{ReadCloser: resp.Body, limit: maxString}
	return resp, nil
}

type stringCutter struct {
	io.ReadCloser
	limit int

	inString, afterBackslash, dropping bool
	// length is the string's so far, and digitsDue counts those that a \u escape still lacks.
	length, digitsDue int
}

func (c *stringCutter) Read(p []byte) (kept int, err error) {
	for kept == 0 && err == nil && len(p) > 0 {
		var read int
		read, err = c.ReadCloser.Read(p)
		for _, b := range p[:read] {
			if c.keeps(b) {
				p[kept] = b
				kept++
			}
		}
	}
	return kept, err
}

// keeps takes the next byte. It cuts a string only between escapes.
func (c *stringCutter) keeps(b byte) bool {
	switch {
	case !c.inString:
		c.inString = b == '"'
		c.length = 0
		return true
	case c.afterBackslash:
		c.afterBackslash = false
		if b == 'u' {
			c.digitsDue = 4
		}
	case c.digitsDue > 0:
		c.digitsDue--
	case b == '"':
		c.inString = false
		c.dropping = false
	default:
		c.afterBackslash = b == '\\'
		c.dropping = c.length >= c.limit
	}
	c.length++
	return !c.dropping
}
