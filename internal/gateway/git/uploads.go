package git

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
)

const (
	// maxUploads bounds the bytes, and maxUploadCount the objects, that wait for a push.
	maxUploads     = 2 << 30
	maxUploadCount = 10_000
)

var errTooManyUploads = &lfsError{
	http.StatusUnprocessableEntity,
	"At most 2 GiB and 10,000 files of Git LFS can wait for a push. Push fewer commits at a time.",
}

// uploads keeps one turn's large files on this machine. git-lfs sends them before the push that they belong to, and
// they go to the host only once that push is permitted.
type uploads struct {
	mirrors *Mirrors

	mu      sync.Mutex
	waiting map[storedAt]upload
	// bytes and count include the files that are still arriving.
	bytes int64
	count int
}

type upload struct {
	path string
	size int64
}

// uploadsDir makes the folder for uploads. The first call empties it of what an earlier process left.
func (m *Mirrors) uploadsDir() (string, error) {
	dir := filepath.Join(m.Dir, "uploads")
	m.uploadsOnce.Do(func() { os.RemoveAll(dir) })
	return dir, os.MkdirAll(dir, 0o700)
}

// receive stores an object, if its content is what its id says.
func (u *uploads) receive(at storedAt, size int64, content io.Reader) error {
	if size < 0 {
		return &lfsError{http.StatusLengthRequired, "An upload must state its length."}
	}
	dir, err := u.mirrors.uploadsDir()
	if err != nil {
		return err
	}
	if !u.reserve(size) {
		return errTooManyUploads
	}
	received := upload{size: size}
	received.path, err = writeChecked(dir, at.oid, content)

	u.mu.Lock()
	defer u.mu.Unlock()
	if _, known := u.waiting[at]; known || err != nil {
		u.release(received)
		return err
	}
	u.waiting[at] = received
	return nil
}

// writeChecked returns the new file's path also if it fails.
func writeChecked(dir, oid string, content io.Reader) (path string, err error) {
	file, err := os.CreateTemp(dir, "")
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(file, sum), content); err != nil {
		return file.Name(), err
	}
	if hex.EncodeToString(sum.Sum(nil)) != oid {
		return file.Name(), &lfsError{http.StatusUnprocessableEntity, "The content is not that of the object's id."}
	}
	return file.Name(), nil
}

func (u *uploads) reserve(size int64) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if size > maxUploads-u.bytes || u.count == maxUploadCount {
		return false
	}
	u.bytes += size
	u.count++
	return true
}

// release needs the lock.
func (u *uploads) release(gone upload) {
	os.Remove(gone.path)
	u.bytes -= gone.size
	u.count--
}

func (u *uploads) get(at storedAt) (upload, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	found, waits := u.waiting[at]
	return found, waits
}

func (u *uploads) has(at storedAt) bool {
	_, waits := u.get(at)
	return waits
}

// hasAnywhere reports whether an object waits for any repository's store.
func (u *uploads) hasAnywhere(oid string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	for at := range u.waiting {
		if at.oid == oid {
			return true
		}
	}
	return false
}

// drop removes an object that the host has.
func (u *uploads) drop(at storedAt) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if found, waits := u.waiting[at]; waits {
		u.release(found)
		delete(u.waiting, at)
	}
}

// dropAll is for the end of the turn. git-lfs sends the files again with the next try of their push.
func (u *uploads) dropAll() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, found := range u.waiting {
		u.release(found)
	}
	clear(u.waiting)
}
