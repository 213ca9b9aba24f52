package egress

import (
	"net/http"
	"strings"
)

// Go's proxy redirects the download of a large module, or of a toolchain, to a bucket. Anyone can have a bucket on that
// host, so no sandbox reaches it, and the gateway follows the redirect.
const (
	goProxy      = "proxy.golang.org"
	goBucketHost = "storage.googleapis.com"
	goBucket     = "https://" + goBucketHost + "/proxy-golang-org-prod/"
)

// throughBucket is a transport to Go's proxy that follows a redirect to its bucket.
type throughBucket struct{ proxy, bucket http.RoundTripper }

func (t throughBucket) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.proxy.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	location := response.Header.Get("Location")
	if response.StatusCode/100 != 3 || !strings.HasPrefix(location, goBucket) {
		return response, nil
	}
	response.Body.Close()
	download, err := http.NewRequestWithContext(r.Context(), r.Method, location, nil)
	if err != nil {
		return nil, err
	}
	return t.bucket.RoundTrip(download)
}
