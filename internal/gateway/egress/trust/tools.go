package trust

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"parley/internal/workspace/sandbox"
)

// These files are in a box's Turn place, which is read-only inside, and no part of a snapshot or a base.
const (
	bundleFile = ".trust/ca.pem"
	nodeFile   = ".trust/node.pem"
	javaFile   = ".trust/cacerts"
	wgetFile   = ".trust/wgetrc"
)

// bundleVariables name a file of authorities. SSL_CERT_FILE serves Go, OpenSSL, Python, Ruby, uv and .NET.
var bundleVariables = []string{
	"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "DENO_CERT", "REQUESTS_CA_BUNDLE",
	"PIP_CERT", "CARGO_HTTP_CAINFO", "BUNDLE_SSL_CA_CERT", "HEX_CACERTS_PATH", "AWS_CA_BUNDLE", "NIX_SSL_CERT_FILE",
	// A cafile in the host's or the image's npmrc would take the place of all others.
	"npm_config_cafile",
}

// Install makes the tools of a box that runs nothing yet trust the store. It also leads those that ignore HTTPS_PROXY
// to the gateway.
func (s *Store) Install(ctx context.Context, box sandbox.Box) error {
	gateway, err := url.Parse(box.GatewayURL())
	if err != nil {
		return err
	}
	inside := func(name string) string { return path.Join(box.Inside().Turn, name) }
	files := map[string][]byte{
		bundleFile: s.Bundle,
		nodeFile:   s.nodeExtras,
		javaFile:   s.javaStore,
		wgetFile:   []byte("ca_certificate = " + inside(bundleFile) + "\n"),
	}
	for name, content := range files {
		if err := box.WriteFile(ctx, sandbox.Turn, name, content); err != nil {
			return fmt.Errorf("write the trusted certificates: %w", err)
		}
	}
	for _, name := range bundleVariables {
		box.Setenv(name + "=" + inside(bundleFile))
	}
	box.Setenv(
		"NODE_EXTRA_CA_CERTS="+inside(nodeFile),
		"SYSTEM_WGETRC="+inside(wgetFile),
		"JAVA_TOOL_OPTIONS="+javaOptions(inside(javaFile), gateway),
		"YARN_HTTP_PROXY="+gateway.String(),
		"YARN_HTTPS_PROXY="+gateway.String(),
	)
	return nil
}

// javaOptions reach every JVM, such as Gradle's daemon.
func javaOptions(trustStore string, gateway *url.URL) string {
	options := []string{
		`-Djavax.net.ssl.trustStore="` + trustStore + `"`,
		// Without these, Maven 3.9 and Maven 4 ignore the JVM's proxy.
		"-Daether.connector.http.useSystemProperties=true",
		"-Daether.transport.apache.useSystemProperties=true",
	}
	for _, scheme := range []string{"http", "https"} {
		options = append(options, "-D"+scheme+".proxyHost="+gateway.Hostname(), "-D"+scheme+".proxyPort="+gateway.Port())
	}
	return strings.Join(options, " ")
}

// encodeForJava writes the JKS format, which every version of Java reads without a password.
func encodeForJava(all []*x509.Certificate) ([]byte, error) {
	store := keystore.New()
	for i, c := range all {
		entry := keystore.TrustedCertificateEntry{
			CreationTime: c.NotBefore,
			Certificate:  keystore.Certificate{Type: "X.509", Content: c.Raw},
		}
		if err := store.SetTrustedCertificateEntry(strconv.Itoa(i), entry); err != nil {
			return nil, err
		}
	}
	var encoded bytes.Buffer
	err := store.Store(&encoded, []byte("changeit"))
	return encoded.Bytes(), err
}
