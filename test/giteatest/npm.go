package giteatest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"testing/fstest"
)

const npmPath = "/api/packages/" + Org + "/npm/"

// NPMRegistry is the address of Org's registry. Reading from it takes a token with read:package.
func (s *Server) NPMRegistry() string {
	return s.URL + npmPath
}

// publication is what `npm publish` sends.
const publication = `{
	"_id": %[1]q, "name": %[1]q, "dist-tags": {"latest": %[2]q},
	"versions": {%[2]q: {"name": %[1]q, "version": %[2]q, "dist": {"integrity": %[3]q}}},
	"_attachments": {"package.tgz": {"data": %[4]q}}
}`

// PublishNPM publishes a package that has these files and a package.json. It returns the package's integrity, as a
// lock file has it.
func (s *Server) PublishNPM(name, version string, files map[string]string) string {
	s.t.Helper()
	tree := fstest.MapFS{
		"package/package.json": {Data: fmt.Appendf(nil, `{"name": %q, "version": %q}`, name, version), Mode: 0o644},
	}
	for path, content := range files {
		tree["package/"+path] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	must(s.t, archive.AddFS(tree))
	must(s.t, archive.Close())
	must(s.t, zipper.Close())

	sum := sha512.Sum512(packed.Bytes())
	integrity := "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
	body := fmt.Appendf(nil, publication, name, version, integrity, base64.StdEncoding.EncodeToString(packed.Bytes()))
	s.send(http.MethodPut, npmPath+url.PathEscape(name), s.token, body)
	return integrity
}
