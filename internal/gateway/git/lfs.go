package git

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const (
	// maxTransfers bounds one sandbox's LFS calls at a time. git-lfs makes 8.
	maxTransfers = 16
	// maxBatch is ten times the objects that git-lfs asks for at once, and maxBatchBytes room for them and their links.
	maxBatch      = 1000
	maxBatchBytes = 16 << 20
	// maxOffered bounds the links that are kept for downloads that have not been made.
	maxOffered = 10 * maxBatch

	lfsJSON = "application/vnd.git-lfs+json"
)

// batch is a request of Git LFS's batch API, or its answer.
type batch struct {
	Operation string        `json:"operation,omitempty"`
	Ref       *batchRef     `json:"ref,omitempty"`
	Objects   []batchObject `json:"objects"`
	HashAlgo  string        `json:"hash_algo,omitempty"`
}

type batchRef struct {
	Name string `json:"name"`
}

// pointer names a large file's content.
type pointer struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

var largeObjectID = regexp.MustCompile(`^[0-9a-f]{64}$`)

type batchObject struct {
	pointer
	// Authenticated is true if the actions need no more credentials than they have.
	Authenticated bool              `json:"authenticated,omitempty"`
	Actions       map[string]action `json:"actions,omitempty"`
	Error         *lfsError         `json:"error,omitempty"`
}

// action is a request to make. A host's may hold secrets, so it never goes to the sandbox or into an error.
type action struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header,omitempty"`
}

// lfsError is a failure that the sandbox may be told of. Code is an HTTP status.
type lfsError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *lfsError) Error() string { return e.Message }

// storedAt is an object in one repository's store.
type storedAt struct{ url, oid string }

// offers keeps the host's links between a batch and its downloads.
type offers struct {
	mu  sync.Mutex
	all map[storedAt]batchObject
}

func (o *offers) put(url string, object batchObject) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// git-lfs asks again for a download that fails.
	if o.all == nil || len(o.all) >= maxOffered {
		o.all = map[storedAt]batchObject{}
	}
	o.all[storedAt{url, object.OID}] = object
}

func (o *offers) get(url, oid string) (batchObject, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	object, found := o.all[storedAt{url, oid}]
	return object, found
}

// answerLFS serves a call of git-lfs. Nothing in the call, or in a repository's files, says where the gateway connects.
func (q request) answerLFS(call string) {
	oid, isObject := strings.CutPrefix(strings.TrimPrefix(call, "info/lfs/"), "objects/")
	var err error
	switch {
	case !isObject:
		err = &lfsError{http.StatusNotImplemented, "Parley does not serve Git LFS's locks."}
	case oid == "batch" && q.r.Method == http.MethodPost:
		err = q.answerBatch()
	case q.r.Method == http.MethodGet:
		err = q.download(oid)
	case q.r.Method == http.MethodPut:
		err = q.uploads.receive(storedAt{q.URL, oid}, q.r.ContentLength, q.r.Body)
	default:
		err = &lfsError{http.StatusMethodNotAllowed, "That is no call of Git LFS."}
	}
	if err == nil {
		return
	}
	told, mayTell := errors.AsType[*lfsError](err)
	if !mayTell || told == errNoSSHStore {
		q.fail(err)
	}
	if !mayTell {
		told = &lfsError{http.StatusBadGateway, "Parley cannot reach the repository's LFS store. Its log says why."}
	}
	writeLFS(q.w, told.Code, told)
}

func writeLFS[T batch | *lfsError](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", lfsJSON)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller may be gone
}

// readBatch reads a request from the sandbox, and keeps only what is safe to pass on.
func readBatch(body io.Reader) (operation string, wanted []pointer, err error) {
	var asked batch
	if err := json.NewDecoder(io.LimitReader(body, maxBatchBytes)).Decode(&asked); err != nil {
		return "", nil, &lfsError{http.StatusBadRequest, "That is not a batch of Git LFS."}
	}
	switch {
	case asked.Operation != "download" && asked.Operation != "upload":
		return "", nil, &lfsError{http.StatusUnprocessableEntity, "The operation is not download or upload."}
	case asked.HashAlgo != "" && asked.HashAlgo != "sha256":
		return "", nil, &lfsError{http.StatusConflict, "Objects are named by SHA-256 only."}
	case len(asked.Objects) > maxBatch:
		message := fmt.Sprintf("A batch takes %d objects at most.", maxBatch)
		return "", nil, &lfsError{http.StatusRequestEntityTooLarge, message}
	}
	for _, object := range asked.Objects {
		if !largeObjectID.MatchString(object.OID) || object.Size < 0 {
			return "", nil, &lfsError{http.StatusUnprocessableEntity, "An object has a wrong id or size."}
		}
		wanted = append(wanted, object.pointer)
	}
	return asked.Operation, wanted, nil
}

// answerBatch answers with links to the gateway. An upload's batch does not reach the host, since no push has been
// permitted yet.
func (q request) answerBatch() error {
	operation, wanted, err := readBatch(q.r.Body)
	if err != nil {
		return err
	}
	answer := batch{Objects: []batchObject{}}
	if operation == "upload" {
		for _, p := range wanted {
			answer.Objects = append(answer.Objects, q.offerUpload(p))
		}
		writeLFS(q.w, http.StatusOK, answer)
		return nil
	}
	store, err := q.Tracker.Mirrors.lfsStoreOf(q.ctx, q.Repo, operation)
	if err != nil {
		return err
	}
	found, err := store.batch(q.ctx, batch{Operation: operation}, wanted)
	if err != nil {
		return err
	}
	for _, object := range found {
		if object.Error != nil {
			answer.Objects = append(answer.Objects, batchObject{pointer: object.pointer, Error: object.Error})
			continue
		}
		q.offers.put(q.URL, object)
		answer.Objects = append(answer.Objects, q.throughGateway(object.pointer, operation))
	}
	writeLFS(q.w, http.StatusOK, answer)
	return nil
}

func (q request) offerUpload(p pointer) batchObject {
	if p.Size > maxUploads {
		return batchObject{pointer: p, Error: errTooManyUploads}
	}
	if q.uploads.has(storedAt{q.URL, p.OID}) {
		return batchObject{pointer: p}
	}
	return q.throughGateway(p, "upload")
}

// throughGateway gives an object a link beside that of the batch which is being answered.
func (q request) throughGateway(p pointer, operation string) batchObject {
	path, _, _ := strings.Cut(q.r.RequestURI, "?")
	link := action{Href: "http://" + q.r.Host + strings.TrimSuffix(path, "batch") + p.OID}
	return batchObject{pointer: p, Authenticated: true, Actions: map[string]action{operation: link}}
}

// download passes on an object that a batch has offered. git-lfs checks the content against the id.
func (q request) download(oid string) error {
	object, offered := q.offers.get(q.URL, oid)
	if !offered {
		return &lfsError{http.StatusNotFound, "No batch has offered that object."}
	}
	response, err := q.Tracker.Mirrors.act(q.ctx, q.Repo, object, "download", http.MethodGet, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	q.w.Header().Set("Content-Type", "application/octet-stream")
	q.w.Header().Set("Content-Length", strconv.FormatInt(object.Size, 10))
	// The status has been sent, so git-lfs learns of a failure from the length.
	_, err = io.CopyN(q.w, response.Body, object.Size)
	q.fail(err)
	return nil
}

// lfsProcess is git-lfs's filter. Without git-lfs it is a filter that can do nothing, and git leaves the pointers.
const lfsProcess = `command -v git-lfs >/dev/null && exec git-lfs filter-process; ` +
	`printf '0016git-filter-server\n000eversion=2\n00000000'; cat >/dev/null`

// lfsFilters stand in for those that git-lfs's package puts in /etc/gitconfig.
var lfsFilters = []setting{
	{"filter.lfs.process", lfsProcess},
	{"filter.lfs.required", "false"},
	// Git uses the process. git-lfs looks for these to see that it is installed.
	{"filter.lfs.clean", "git-lfs clean -- %f"},
	{"filter.lfs.smudge", "git-lfs smudge -- %f"},
}

// OfflineEnvironment returns the variables with which git reads a checkout in a sandbox that has no gateway.
func OfflineEnvironment() []string { return asVariables(lfsFilters...) }
