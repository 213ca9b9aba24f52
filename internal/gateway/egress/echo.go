package egress

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"parley/internal/lib/secret"
)

// signedIn is a transport that adds a credential, and takes it out of the answer should the host repeat it.
type signedIn struct {
	credential Credential
	next       http.RoundTripper
}

func (s signedIn) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Del("Authorization")
	r.Header.Set(s.credential.Header, s.credential.Value)
	// The credential could not be found in a part of an answer, or in a compression that is not undone here.
	r.Header.Del("Range")
	r.Header.Del("Request-Range")
	r.Header.Del("Accept-Charset")
	encoding := "identity"
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		encoding = "gzip"
	}
	r.Header.Set("Accept-Encoding", encoding)

	answered, err := s.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	// The copy does not get the trailers, which the transport adds to its own response.
	response := *answered
	response.Trailer = nil
	content, err := decompress(&response)
	if err != nil {
		answered.Body.Close()
		return nil, err
	}
	echoes := echoesOf(s.credential)
	response.Body = &blankingReader{from: content, Closer: answered.Body, echoes: echoes}
	// A session's cookie would be as good as the credential.
	response.Header.Del("Set-Cookie")
	response.Header.Del("Accept-Ranges")
	for _, values := range response.Header {
		for i, value := range values {
			text := []byte(value)
			echoes.blank(text)
			values[i] = string(text)
		}
	}
	return &response, nil
}

// decompress returns a response's content, and makes its header fit that.
func decompress(response *http.Response) (io.Reader, error) {
	encoding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ","))
	hasNoBody := response.Request.Method == http.MethodHead || response.ContentLength == 0 ||
		response.StatusCode == http.StatusNotModified
	if encoding == "" || encoding == "identity" || hasNoBody {
		return response.Body, nil
	}
	if encoding != "gzip" {
		return nil, refusal("the host compressed its answer in a way that was not asked for")
	}
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	response.ContentLength = -1
	return gzip.NewReader(response.Body)
}

// finalOnly drops informational responses, whose headers a ReverseProxy passes on unseen.
type finalOnly struct{ http.ResponseWriter }

func (w finalOnly) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w finalOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// echoes are the forms in which a host may repeat a credential, the longest first.
type echoes [][]byte

// minEcho leaves out a secret so short that downloads would hold it by chance.
const minEcho = 8

func echoesOf(c Credential) (all echoes) {
	var forms []string
	for _, value := range c.Secrets() {
		if len(value) < minEcho {
			continue
		}
		quoted, _ := json.Marshal(value) // a string cannot fail
		inJSON := string(quoted[1 : len(quoted)-1])
		forms = append(forms, value, inJSON, strings.ReplaceAll(inJSON, "/", `\/`), html.EscapeString(value),
			url.QueryEscape(value), url.PathEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value)))
	}
	slices.Sort(forms)
	for _, form := range slices.Compact(forms) {
		all = append(all, []byte(form))
	}
	slices.SortStableFunc(all, func(a, b []byte) int { return len(b) - len(a) })
	return all
}

// blank overwrites each echo with as many stars, so that a Content-Length stays true.
func (all echoes) blank(text []byte) {
	for _, echo := range all {
		rest := text
		for i := bytes.Index(rest, echo); i >= 0; i = bytes.Index(rest, echo) {
			copy(rest[i:], bytes.Repeat([]byte("*"), len(echo)))
			rest = rest[i+len(echo):]
		}
	}
}

// unfinished returns how many bytes at the end of text could be the beginning of an echo.
func (all echoes) unfinished(text []byte) (longest int) {
	for _, echo := range all {
		longest = max(longest, secret.Unfinished(text, echo))
	}
	return longest
}

// blankingReader blanks the echoes in a stream. It holds back only what may turn out to be one.
type blankingReader struct {
	io.Closer
	from   io.Reader
	echoes echoes

	// pending has been read, and its first ready bytes can be passed on. err follows those.
	pending bytes.Buffer
	ready   int
	err     error
}

func (r *blankingReader) Read(b []byte) (int, error) {
	for r.ready == 0 && r.err == nil && len(b) > 0 {
		var n int
		n, r.err = r.from.Read(b)
		r.pending.Write(b[:n])
		r.echoes.blank(r.pending.Bytes())
		r.ready = r.pending.Len()
		if r.err != io.EOF { //nolint:errorlint // a reader ends with io.EOF itself
			r.ready -= r.echoes.unfinished(r.pending.Bytes())
		}
	}
	if r.ready == 0 {
		return 0, r.err
	}
	n := copy(b, r.pending.Next(min(len(b), r.ready)))
	r.ready -= n
	return n, nil
}
