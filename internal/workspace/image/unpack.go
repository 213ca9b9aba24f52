package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

// In a layer, these names delete what the layers below have: one name, or all that is in the folder.
const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
)

// unpacker lays archives over each other. It keeps no owner, no extended attribute and no special file.
type unpacker struct {
	tree
	tally
	room func() int64
	// written holds the names that the current archive has made, with their folders, since its own whiteouts spare
	// those. It holds hashes, so that long names cannot fill the memory.
	written map[uint64]bool
	seed    maphash.Seed
	// lastFolder is the folder of the previous entry, which is mostly the next one's too.
	lastFolder struct{ named, resolved string }
}

func (b *Builder) newUnpacker(dir string) (*unpacker, error) {
	if err := os.Chmod(dir, folderMode); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &unpacker{
		tree:    tree{Root: root},
		tally:   tally{limits: b.Limits},
		room:    func() int64 { return b.Room(dir) },
		written: map[uint64]bool{},
		seed:    maphash.MakeSeed(),
	}, nil
}

// unpack adds a tar archive.
func (u *unpacker) unpack(ctx context.Context, stream io.Reader) error {
	clear(u.written)
	// The tally does not see the headers, of which the reader would take any number.
	const headerBytes = 4 << 10
	archive := tar.NewReader(io.LimitReader(stream, u.limits.Bytes+u.limits.Files*headerBytes))
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read its archive: %w", err)
		}
		if err := u.reserve(header.Size); err != nil {
			return err
		}
		if err := u.addEntry(header, archive); err != nil {
			return fmt.Errorf("%.200q: %w", header.Name, err)
		}
	}
	return context.Cause(ctx)
}

// reserve counts one file, and checks that the disk can take it.
func (u *unpacker) reserve(size int64) error {
	size = max(size, 0)
	if err := u.add(size); err != nil {
		return err
	}
	if size > u.room() {
		return errDiskFull
	}
	return nil
}

func (u *unpacker) addEntry(header *tar.Header, content io.Reader) error {
	if leadsOut(header.Name) {
		return errors.New("its name leads out of the root")
	}
	named := relative(header.Name)
	if named == "." || header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	if header.Typeflag == tar.TypeDir && u.overHost {
		// A package keeps a link that is in a folder's place, such as /lib, and fills what that leads to.
		_, err := u.makeFolder(named)
		return err
	}
	folder, err := u.makeFolder(path.Dir(named))
	if err != nil {
		return err
	}
	base := path.Base(named)
	if strings.HasPrefix(base, whiteoutPrefix) {
		return u.whiteOut(folder, base)
	}
	name := path.Join(folder, base)
	if len(name) > maxPathBytes {
		return errLongPath
	}
	u.markWritten(name)
	if header.Typeflag == tar.TypeDir && u.isFolder(name) {
		return nil
	}
	if err := u.remove(name); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return u.mkdir(name)
	case tar.TypeReg, tar.TypeGNUSparse:
		return u.writeFile(name, header, content)
	case tar.TypeSymlink:
		return u.symlink(header.Linkname, name)
	case tar.TypeLink:
		return u.hardLink(header.Linkname, name)
	default:
		return nil // a device or a pipe is left out
	}
}

func leadsOut(name string) bool {
	return strings.HasPrefix(path.Clean(strings.TrimLeft(name, "/"))+"/", "../")
}

// makeFolder returns where a folder's name leads, and makes what is missing on the way.
func (u *unpacker) makeFolder(named string) (string, error) {
	if named == u.lastFolder.named {
		return u.lastFolder.resolved, nil
	}
	resolved, err := u.resolve(named)
	if err != nil {
		return "", err
	}
	if err := u.makeMissing(resolved); err != nil {
		return "", err
	}
	u.lastFolder.named = named
	u.lastFolder.resolved = resolved
	return resolved, nil
}

func (u *unpacker) makeMissing(folder string) error {
	if u.isFolder(folder) {
		return nil
	}
	if folder == "." {
		return fs.ErrNotExist
	}
	if err := u.makeMissing(path.Dir(folder)); err != nil {
		return err
	}
	if err := u.reserve(0); err != nil {
		return err
	}
	if err := u.remove(folder); err != nil {
		return err
	}
	return u.mkdir(folder)
}

func (u *unpacker) isFolder(name string) bool {
	info, err := u.Lstat(name)
	return err == nil && info.IsDir()
}

func (u *unpacker) mkdir(name string) error {
	if err := u.Mkdir(name, folderMode); err != nil {
		return err
	}
	return u.Chmod(name, folderMode) // whatever the umask is
}

// remove clears a name, if anything has it.
func (u *unpacker) remove(name string) error {
	if _, err := u.Lstat(name); os.IsNotExist(err) {
		return nil
	}
	u.lastFolder.named = ""
	return u.RemoveAll(name)
}

func (u *unpacker) writeFile(name string, header *tar.Header, content io.Reader) error {
	file, err := u.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := file.Chmod(fileMode(fs.FileMode(header.Mode))); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	// Python's compiled files, for one, count only if their sources keep their times.
	return u.Chtimes(name, time.Time{}, header.ModTime)
}

func (u *unpacker) symlink(target, name string) error {
	u.lastFolder.named = ""
	return u.Symlink(target, name)
}

func (u *unpacker) hardLink(target, name string) error {
	if leadsOut(target) {
		return errors.New("it is a hard link that leads out of the root")
	}
	folder, err := u.resolve(path.Dir(relative(target)))
	if err != nil {
		return err
	}
	first := path.Join(folder, path.Base(relative(target)))
	info, err := u.Lstat(first)
	if err != nil {
		return fmt.Errorf("it is a hard link to %.200q, which is no file of the root", target)
	}
	// A copy of the root may hold each name's content by itself.
	if info.Size() > u.limits.Bytes-u.bytes {
		return u.limits.tooLarge()
	}
	u.bytes += info.Size()
	u.lastFolder.named = "" // the first name may be a symbolic link
	return u.Link(first, name)
}

func (u *unpacker) markWritten(name string) {
	for ; name != "."; name = path.Dir(name) {
		u.written[maphash.String(u.seed, name)] = true
	}
}

func (u *unpacker) whiteOut(folder, whiteout string) error {
	u.markWritten(folder)
	if whiteout == opaqueWhiteout {
		return u.removeLowerIn(folder)
	}
	hidden := strings.TrimPrefix(whiteout, whiteoutPrefix)
	if hidden == "" || hidden == "." || hidden == ".." {
		return errors.New("it is a whiteout that names no file")
	}
	return u.removeLower(path.Join(folder, hidden))
}

// removeLower removes what earlier archives have at a name and below it.
func (u *unpacker) removeLower(name string) error {
	if !u.written[maphash.String(u.seed, name)] {
		return u.remove(name)
	}
	if !u.isFolder(name) {
		return nil
	}
	return u.removeLowerIn(name)
}

func (u *unpacker) removeLowerIn(folder string) error {
	names, err := u.list(folder)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := u.removeLower(path.Join(folder, name)); err != nil {
			return err
		}
	}
	return nil
}
