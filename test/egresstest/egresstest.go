// Package egresstest stands in for the internet behind the egress proxy. Every name resolves to an address that is kept
// for documentation, and every connection ends at the test's own server.
package egresstest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/gateway/egress"
	"parley/internal/gateway/egress/trust"
)

// Address is what every name resolves to.
const Address = "203.0.113.7"

// Web is one handler, served over http on ports 80 and 8080, and over https on all others.
type Web struct {
	// Egress leads a proxy here, and has it trust the private authority of these hosts.
	Egress egress.Options
	// Connections counts the dials.
	Connections atomic.Int32
}

// Start serves until the test ends, with a certificate for these hosts.
func Start(t testing.TB, handler http.Handler, hosts ...string) *Web {
	t.Helper()
	authority := sign(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: "egresstest"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	secure := httptest.NewUnstartedServer(handler)
	secure.EnableHTTP2 = true
	secure.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	site := sign(t, &x509.Certificate{Subject: pkix.Name{CommonName: "site"}, DNSNames: hosts}, authority)
	secure.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}, Certificates: []tls.Certificate{*site}}
	secure.StartTLS()
	t.Cleanup(secure.Close)
	plain := httptest.NewServer(handler)
	t.Cleanup(plain.Close)

	store, err := trust.New([]*x509.Certificate{authority.Leaf})
	if err != nil {
		t.Fatal(err)
	}
	w := &Web{}
	w.Egress = egress.Options{
		Trust: store,
		Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr(Address)}, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			w.Connections.Add(1)
			if strings.HasSuffix(address, ":80") || strings.HasSuffix(address, ":8080") {
				return net.Dial("tcp", plain.Listener.Addr().String())
			}
			return net.Dial("tcp", secure.Listener.Addr().String())
		},
	}
	return w
}

// sign makes a certificate, which signs itself if there is no authority.
func sign(t testing.TB, template *x509.Certificate, authority *tls.Certificate) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	template.BasicConstraintsValid = true
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}
