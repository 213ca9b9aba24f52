package providertest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

var signedAuthorization = regexp.MustCompile(
	`^AWS4-HMAC-SHA256 Credential=(\w+)/([^,]+), SignedHeaders=([a-z0-9;-]+), Signature=([0-9a-f]{64})$`)

// checkSignature verifies Signature Version 4 by AWS's description of it, with none of AWS's code.
func (p *Provider) checkSignature(r request) error {
	parts := signedAuthorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return errors.New("the authorization header is malformed")
	}
	keyID, scope, signed, signature := parts[1], parts[2], strings.Split(parts[3], ";"), parts[4]
	c, err := p.find(r.Header.Get("X-Amz-Security-Token"))
	if err != nil || c.keyID != keyID {
		return fmt.Errorf("%s with %s", keyID, r.Header.Get("X-Amz-Security-Token"))
	}
	stamp := r.Header.Get("X-Amz-Date")
	at, err := time.Parse("20060102T150405Z", stamp)
	if err != nil || time.Since(at).Abs() > 5*time.Minute {
		return errors.New("the signature has expired")
	}
	service := "bedrock"
	if p.kind == Mantle {
		service = "bedrock-mantle"
	}
	steps := []string{at.Format("20060102"), AWSRegion, service, "aws4_request"}
	if scope != strings.Join(steps, "/") {
		return fmt.Errorf("the credential is scoped to %s", scope)
	}
	if !slices.Contains(signed, "host") || !slices.Contains(signed, "x-amz-date") {
		return errors.New("the host and the date must be signed")
	}

	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, scope, sha256.Sum256(canonicalRequest(r, signed)))
	key := []byte("AWS4" + c.secret)
	for _, step := range append(steps, toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(step))
		key = mac.Sum(nil)
	}
	if hex.EncodeToString(key) != signature {
		return errors.New("the signature that we calculated does not match")
	}
	return nil
}

func canonicalRequest(r request, signed []string) []byte {
	path, _, _ := strings.Cut(r.RequestURI, "?")
	// For every service but S3, the path is escaped a second time.
	path = strings.ReplaceAll(url.QueryEscape(path), "%2F", "/")
	var headers strings.Builder
	for _, name := range signed {
		value := strings.Join(r.Header.Values(name), ",")
		if name == "host" {
			value = r.Host
		}
		fmt.Fprintf(&headers, "%s:%s\n", name, strings.Join(strings.Fields(value), " "))
	}
	return fmt.Appendf(nil, "%s\n%s\n%s\n%s\n%s\n%x", r.Method, path, r.URL.Query().Encode(), &headers,
		strings.Join(signed, ";"), sha256.Sum256([]byte(r.body.Raw)))
}
