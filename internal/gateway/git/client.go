package git

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"syscall"
	"time"
)

// userAgent begins as git's does, since some hosts go by that.
const userAgent = "git/2.0 (Parley)"

// hostClient makes the calls to hosts that git does not make. It keeps its connections, and follows no redirect.
func (m *Mirrors) hostClient() (*http.Client, error) {
	m.clientOnce.Do(func() { m.client, m.clientErr = newHostClient() })
	return m.client, m.clientErr
}

func newHostClient() (*http.Client, error) {
	dialer := net.Dialer{Timeout: 15 * time.Second, Control: refuseLinkLocal}
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           dialer.DialContext,
		ForceAttemptHTTP2:     true,
		HTTP2:                 &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost:   maxTransfers,
		IdleConnTimeout:       3 * time.Minute,
		TLSHandshakeTimeout:   15 * time.Second,
		ResponseHeaderTimeout: 2 * time.Minute,
	}
	// The client trusts what git does.
	if file := os.Getenv("GIT_SSL_CAINFO"); file != "" {
		certificates, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("read GIT_SSL_CAINFO: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates)
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: stay}, nil
}

// refuseLinkLocal keeps a host from pointing the server at its cloud's metadata. Other private addresses are let
// through, since a company's own host and bucket have them.
func refuseLinkLocal(_, address string, _ syscall.RawConn) error {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	if to.Addr().IsLinkLocalUnicast() {
		return errors.New("a link-local address is out of reach")
	}
	return nil
}

func (r Repo) user() string { return cmp.Or(r.User, "x-access-token") }

// basicAuth is the user and the token, as they are sent.
func (r Repo) basicAuth() string {
	return base64.StdEncoding.EncodeToString([]byte(r.user() + ":" + r.Token))
}

// signIn adds the repository's credentials to a request for its own host.
func (r Repo) signIn(request *http.Request) {
	if r.Token != "" {
		request.SetBasicAuth(r.user(), r.Token)
	}
}
