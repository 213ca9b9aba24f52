// Package trust holds the certificate authorities that the gateway and a sandbox's tools believe: the server's, and
// for the tools also the gateway's own.
package trust

import (
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Store is safe for concurrent use.
type Store struct {
	// Roots are what a host's certificate is checked against. The gateway's own authority is not among them.
	Roots *x509.CertPool
	// Bundle is what a sandbox's tools trust, as PEM: the roots, and the gateway's authority.
	Bundle []byte

	authority *authority
	// javaStore is Bundle as a Java key store.
	javaStore []byte
	// nodeExtras is Bundle without what Node has built in, since Node parses it at every start.
	nodeExtras []byte
}

// System is the store of what this server trusts, which is read once.
var System = sync.OnceValues(func() (*Store, error) { return New(SystemRoots(os.Getenv)) })

// New makes a store with a new authority.
func New(roots []*x509.Certificate) (*Store, error) {
	authority, err := newAuthority()
	if err != nil {
		return nil, err
	}
	s := &Store{Roots: x509.NewCertPool(), authority: authority}
	for _, root := range roots {
		s.Roots.AddCert(root)
	}
	all := slices.Concat([]*x509.Certificate{authority.certificate}, roots)
	builtIn := readCertificates(filesIn(mozillaFolder))
	for _, c := range all {
		text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})
		s.Bundle = append(s.Bundle, text...)
		if !slices.ContainsFunc(builtIn, c.Equal) {
			s.nodeExtras = append(s.nodeExtras, text...)
		}
	}
	s.javaStore, err = encodeForJava(all)
	return s, err
}

// mozillaFolder is where Debian, Ubuntu and Alpine keep the public authorities that Node has too.
const mozillaFolder = "/usr/share/ca-certificates/mozilla"

// systemFiles and systemFolders are where Linux distributions keep their authorities.
var (
	systemFiles = []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
	}
	systemFolders = []string{"/etc/ssl/certs", "/etc/pki/tls/certs"}
)

// SystemRoots reads the authorities that crypto/x509 trusts, which that package does not list. As there,
// SSL_CERT_FILE takes the place of the system's file and SSL_CERT_DIR that of its folders, and what cannot be read is
// left out.
func SystemRoots(getenv func(string) string) []*x509.Certificate {
	files, folders := systemFiles, systemFolders
	if file := getenv("SSL_CERT_FILE"); file != "" {
		files = []string{file}
	}
	if list := getenv("SSL_CERT_DIR"); list != "" {
		folders = filepath.SplitList(list)
	}
	return readCertificates(slices.Concat(files, filesIn(folders...)))
}

func filesIn(folders ...string) (files []string) {
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	return files
}

// readCertificates returns each certificate once, and nothing else that the files hold.
func readCertificates(files []string) (roots []*x509.Certificate) {
	seen := map[string]bool{}
	for _, file := range files {
		text, _ := os.ReadFile(file)
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "CERTIFICATE" || seen[string(block.Bytes)] {
				continue
			}
			seen[string(block.Bytes)] = true
			if root, err := x509.ParseCertificate(block.Bytes); err == nil {
				roots = append(roots, root)
			}
		}
	}
	return roots
}
