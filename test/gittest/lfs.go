package gittest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
)

// Signature is in each link that a Bucket's host gives out.
const Signature = "dummy-signature-0123456789"

const lfsJSON = "application/vnd.git-lfs+json"

// Bucket keeps a host's large files on another server, behind signed links, as the large forges do.
type Bucket struct {
	URL string

	host *Host
	mu   sync.Mutex
	// arrived has the objects that were uploaded, and stored those that were verified too.
	arrived, stored map[string]string
}

// AddBucket gives the host Git LFS. A download goes through a redirect on the host. An upload's link comes with the
// caller's own Authorization header, which a careless host echoes, and which fails the test if the bucket gets it.
func (h *Host) AddBucket() *Bucket {
	b := &Bucket{host: h, arrived: map[string]string{}, stored: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(b.serveObject))
	h.t.Cleanup(server.Close)
	b.URL = server.URL
	h.LFS = http.HandlerFunc(b.serveAPI)
	return b
}

func oidOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// Pointer is what git holds of a large file.
func Pointer(content string) string {
	const format = "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n"
	return fmt.Sprintf(format, oidOf(content), len(content))
}

// Put stores an object, and returns its pointer.
func (b *Bucket) Put(content string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stored[oidOf(content)] = content
	return Pointer(content)
}

// Uploads lists what has reached the bucket, with whether it was verified.
func (b *Bucket) Uploads() map[string]bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := map[string]bool{}
	for oid, content := range b.arrived {
		all[content] = b.stored[oid] == content
	}
	return all
}

func (b *Bucket) serveObject(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.Header.Get("Authorization") != "" {
		b.host.t.Errorf("the bucket was sent the host's credentials in a %s", r.Method)
	}
	oid := path.Base(r.URL.Path)
	content, _ := io.ReadAll(r.Body) // a part has the wrong id
	switch {
	case r.URL.Query().Get("signature") != Signature:
		w.WriteHeader(http.StatusForbidden)
	case r.Method == http.MethodGet:
		_, _ = io.WriteString(w, b.stored[oid])
	case r.ContentLength < 0 || r.Header.Get("X-Checksum") != oid || oidOf(string(content)) != oid:
		http.Error(w, "a wrong upload to "+r.URL.String(), http.StatusBadRequest)
	default:
		b.arrived[oid] = string(content)
	}
}

func (b *Bucket) link(oid string) string { return b.URL + "/" + oid + "?signature=" + Signature }

type lfsObject struct {
	OID     string               `json:"oid"`
	Size    int64                `json:"size"`
	Actions map[string]lfsAction `json:"actions,omitempty"`
	Error   json.RawMessage      `json:"error,omitempty"`
}

type lfsAction struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header,omitempty"`
}

type lfsBatch struct {
	Operation string      `json:"operation,omitempty"`
	Objects   []lfsObject `json:"objects"`
}

func (b *Bucket) serveAPI(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var request struct {
		lfsBatch
		OID string `json:"oid"`
	}
	switch {
	case r.Method == http.MethodGet:
		http.Redirect(w, r, b.link(path.Base(r.URL.Path)), http.StatusFound)
	case r.Header.Get("Accept") != lfsJSON || r.Header.Get("Content-Type") != lfsJSON:
		w.WriteHeader(http.StatusNotAcceptable)
	case json.NewDecoder(r.Body).Decode(&request) != nil:
		w.WriteHeader(http.StatusBadRequest)
	case strings.HasSuffix(r.URL.Path, "/app.git/info/lfs/verify") && b.arrived[request.OID] != "":
		b.stored[request.OID] = b.arrived[request.OID]
	case strings.HasSuffix(r.URL.Path, ".git/info/lfs/objects/batch"):
		w.Header().Set("Content-Type", lfsJSON)
		_ = json.NewEncoder(w).Encode(b.answer(request.lfsBatch, r.Header.Get("Authorization"))) // the caller checks
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (b *Bucket) answer(asked lfsBatch, authorization string) (answer lfsBatch) {
	api := b.host.URL + "/info/lfs/"
	signIn := map[string]string{"Authorization": authorization}
	for _, object := range asked.Objects {
		_, has := b.stored[object.OID]
		switch {
		case asked.Operation == "download" && has:
			object.Actions = map[string]lfsAction{"download": {Href: api + "objects/" + object.OID, Header: signIn}}
		case asked.Operation == "download":
			object.Error = fmt.Appendf(nil, `{"code": 404, "message": "No object at %s"}`, b.link(object.OID))
		case !has:
			header := map[string]string{"X-Checksum": object.OID, "Authorization": authorization}
			object.Actions = map[string]lfsAction{
				"upload": {Href: b.link(object.OID), Header: header},
				"verify": {Href: api + "verify", Header: signIn},
			}
		}
		answer.Objects = append(answer.Objects, object)
	}
	return answer
}
