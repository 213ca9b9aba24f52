package trust

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"sync"
	"time"
)

const (
	day = 24 * time.Hour
	// authorityLife is longer than a server runs.
	authorityLife = 3650 * day
	// hostLife is within what browsers take. A host's certificate is replaced when half of that is left.
	hostLife = 30 * day
)

// authority signs the certificates that the gateway shows to sandboxes. Its key is never written anywhere: no sandbox
// outlives its server, so nothing needs the key afterwards, and nodes need not agree on one.
type authority struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate

	mu    sync.Mutex
	hosts map[string]*tls.Certificate
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"Parley"}, CommonName: "Parley gateway " + rand.Text()[:8]},
		NotBefore:             time.Now().Add(-authorityLife),
		NotAfter:              time.Now().Add(authorityLife),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &authority{key: key, certificate: certificate, hosts: map[string]*tls.Certificate{}}, nil
}

// Certificate returns what the gateway shows in a host's name. Each is kept, so the hosts must be the owner's choice.
func (s *Store) Certificate(host string) (*tls.Certificate, error) {
	a := s.authority
	a.mu.Lock()
	defer a.mu.Unlock()
	if kept := a.hosts[host]; kept != nil && isFresh(kept.Leaf) {
		return kept, nil
	}
	issued, err := a.issue(host)
	if err != nil {
		return nil, err
	}
	a.hosts[host] = issued
	return issued, nil
}

func isFresh(c *x509.Certificate) bool {
	return time.Now().After(c.NotBefore) && time.Until(c.NotAfter) > hostLife/2
}

func (a *authority) issue(host string) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"Parley"}},
		NotBefore:             time.Now().Add(-day),
		NotAfter:              time.Now().Add(hostLife),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if address := net.ParseIP(host); address != nil {
		template.IPAddresses = []net.IP{address}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, nil
}
