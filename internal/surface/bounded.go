package surface

import (
	"cmp"
	"net/http"
)

// Bounded is a transport whose responses fail past a size.
type Bounded struct {
	http.RoundTripper
	Bytes int64
}

// RoundTrip implements http.RoundTripper.
func (b Bounded) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := cmp.Or(b.RoundTripper, http.DefaultTransport).RoundTrip(r)
	if err != nil {
		return resp, err
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, b.Bytes)
	return resp, nil
}
