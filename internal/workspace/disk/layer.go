package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// On an overlay, a sandbox's folders are upper layers. A file of the base is born there when it is first changed, and
// to remove an entry there uncovers what the base has at its path. So neither may pass for something new.

// originAttribute is on each file that an overlay has copied from the base, unless the file has several names there.
const originAttribute = "user.overlay.origin"

// pathFromTop is the entry's path beginning with the name of its sandbox's folder, as in a snapshot or a base.
func (e *entry) pathFromTop() string { return filepath.Join(filepath.Base(e.folder), e.path) }

// layerGrowthAt judges an entry of an upper layer that has to do with the base. It reports false for any other.
// The growth is nil unless it is what a file has gained since it was the base's, or since it was saved.
func (r *reclaiming) layerGrowthAt(e *entry) (_ *growth, ofBase bool) {
	if r.base == nil || !r.from.isNew(e) {
		return nil, false
	}
	info, err := r.base.Lstat(e.pathFromTop())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		// Nothing tells how long a file was that has been renamed since.
		return nil, e.isRegular() && e.wasCopiedUp()
	}
	// Whiteouts and folders are among what cannot be cut back.
	if err != nil || !e.isRegular() || e.stat.Nlink > 1 {
		return nil, true
	}
	var was earlier
	if size, saved := r.saved[e.pathFromTop()]; saved {
		was.length = size
	} else if info.Mode().IsRegular() {
		was = r.describeInBase(e.pathFromTop(), info)
	}
	gained := e.bytes() - was.length
	if gained <= r.editBytes {
		return nil, true
	}
	return &growth{
		names: []name{{e.folder, e.path}}, size: amount{bytes: gained}, writtenAt: timeOf(e.stat.Ctime), was: &was,
	}, true
}

func (r *reclaiming) describeInBase(path string, info fs.FileInfo) earlier {
	was := earlier{length: info.Size()}
	if f, err := r.base.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		was.head = fingerprintOf(f, was.length)
		f.Close()
	}
	return was
}

func (e *entry) wasCopiedUp() bool {
	name := filepath.Base(e.path)
	defer unlock(e.parent, name, 0o400)()
	f, err := e.parent.OpenFile(name, unix.O_PATH, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = unix.Getxattr(fmt.Sprintf("/proc/self/fd/%d", f.Fd()), originAttribute, nil)
	return err == nil
}
