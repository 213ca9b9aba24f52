package giteatest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"
)

// makeCertificates writes an authority and the server's certificate, and returns the settings that trust them.
func (s *Server) makeCertificates() *tls.Config {
	authority, authorityKey := s.sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "giteatest authority"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}, nil, nil)
	leaf, key := s.sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "giteatest"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, authority, authorityKey)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	must(s.t, err)
	s.writePEM(filepath.Join(s.dir, "cert.pem"), "CERTIFICATE", leaf.Raw)
	s.writePEM(filepath.Join(s.dir, "key.pem"), "PRIVATE KEY", encodedKey)

	// The test's own folder is closed to other users.
	file, err := os.CreateTemp("/tmp", "giteatest-*.pem")
	must(s.t, err)
	defer file.Close()
	s.CAFile = file.Name()
	s.t.Cleanup(func() { os.Remove(s.CAFile) })
	must(s.t, file.Chmod(0o644))
	s.writePEM(s.CAFile, "CERTIFICATE", authority.Raw)

	roots := x509.NewCertPool()
	roots.AddCert(authority)
	return &tls.Config{RootCAs: roots}
}

// sign makes a certificate with a new key. Without a parent, the certificate signs itself.
func (s *Server) sign(template, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (
	*x509.Certificate, *ecdsa.PrivateKey,
) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(s.t, err)
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	if parent == nil {
		parent, parentKey = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	must(s.t, err)
	certificate, err := x509.ParseCertificate(der)
	must(s.t, err)
	return certificate, key
}

func (s *Server) writePEM(path, kind string, der []byte) {
	must(s.t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
}
