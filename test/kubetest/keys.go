package kubetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"time"
)

// apiServer is the API server's address on the node.
const apiServer = "127.0.0.1:6443"

const kubeconfigFormat = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: %q}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: %s}]
`

// writeKeys makes one key, which is the authority, each server's and the administrator's.
func (c *Cluster) writeKeys() error {
	certificate, key, err := newKey()
	if err != nil {
		return err
	}
	admin := func(server, dir string) []byte {
		user := fmt.Sprintf("{client-certificate: %[1]q, client-key: %[1]q}", dir+"/key.pem")
		return fmt.Appendf(nil, kubeconfigFormat, "default", server, dir+"/ca.pem", user)
	}
	for name, content := range map[string][]byte{
		"ca.pem":          certificate,
		"key.pem":         append(key, certificate...),
		"kubeconfig":      admin(c.server, c.Dir()),
		"node.kubeconfig": admin(apiServer, "/run/own"),
	} {
		if err := os.WriteFile(c.keeper.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func newKey() (certificatePEM, keyPEM []byte, _ error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
		// The last is the address of the service by which Pods find the API server.
		IPAddresses: []net.IP{net.ParseIP("127.0.0.1"), net.ParseIP(NodeIP), net.ParseIP("10.96.0.1")},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	private, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	certificatePEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	return certificatePEM, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private}), nil
}
