package trust_test

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"parley/internal/gateway/egress/trust"
)

func newStore(t *testing.T, roots ...*x509.Certificate) *trust.Store {
	store, err := trust.New(roots)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func TestNET4TheServersAuthoritiesAreCopiedWithoutKeys(t *testing.T) {
	inFile, inFolder := newStore(t).Bundle, newStore(t).Bundle
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("hunter2")})
	file, folder := filepath.Join(t.TempDir(), "ca.pem"), t.TempDir()
	for name, content := range map[string][]byte{
		file:                 bytes.ReplaceAll(slices.Concat([]byte("Ours\n"), key, inFile), []byte("\n"), []byte("\r\n")),
		folder + "/ours.crt": inFolder,
		folder + "/again.0":  inFolder,
		folder + "/README":   []byte("text"),
	} {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	variables := map[string]string{"SSL_CERT_FILE": file, "SSL_CERT_DIR": "/nowhere:" + folder}
	bundle := newStore(t, trust.SystemRoots(func(name string) string { return variables[name] })...).Bundle
	if _, others := pem.Decode(bundle); !bytes.Equal(others, slices.Concat(inFile, inFolder)) {
		t.Errorf("the bundle is\n%s", bundle)
	}
}

func TestNET4TheGatewaysCertificatesStayValidAndServeOnlySandboxes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, inSandbox := newStore(t), x509.NewCertPool()
		inSandbox.AppendCertsFromPEM(store.Bundle)
		for _, host := range []string{"npm.example", "10.0.0.7", "npm.example"} {
			issued, err := store.Certificate(host)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := issued.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: inSandbox}); err != nil {
				t.Errorf("%s on %s: %v", host, time.Now(), err)
			}
			if _, err := issued.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: store.Roots}); err == nil {
				t.Error("the gateway would believe its own certificate")
			}
			time.Sleep(365 * 24 * time.Hour)
		}
	})
}
