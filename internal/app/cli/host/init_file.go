package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"parley/internal/lib/textfile"
)

// configFile is a configuration on disk, which may not exist yet.
type configFile struct{ path string }

func (c configFile) exists() bool {
	_, err := os.Lstat(c.path)
	return err == nil
}

// target is the file itself, if path is a link.
func (c configFile) target() string {
	target, err := filepath.EvalSymlinks(c.path)
	if err != nil {
		return c.path
	}
	return target
}

func (c configFile) extended(entries []textfile.Entry) ([]byte, error) {
	data, err := os.ReadFile(c.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	data, err = textfile.Extend(data, entries...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give another --config, and copy from that by hand", c.path, err)
	}
	return data, nil
}

// checkWritable tries the folders that replace and putBeside write to.
func (c configFile) checkWritable() error {
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	for _, near := range []string{c.path, c.target()} {
		staged, err := c.stage(near, nil, 0o600)
		if err != nil {
			return fmt.Errorf("%s cannot be written: %w", near, err)
		}
		os.Remove(staged)
	}
	return nil
}

// mode is private for a new file.
func (c configFile) mode() fs.FileMode {
	info, err := os.Stat(c.path)
	if err != nil {
		return 0o600
	}
	return info.Mode().Perm()
}

// replace leaves the old file whole if it fails.
func (c configFile) replace(data []byte) error {
	target := c.target()
	staged, err := c.stage(target, data, c.mode())
	if err != nil {
		return err
	}
	defer os.Remove(staged)
	return os.Rename(staged, target)
}

// putBeside saves a secret in a new file in the configuration's folder, and returns that file's name.
func (c configFile) putBeside(stem, extension, secret string) (string, error) {
	mode := fs.FileMode(0o600)
	// A group that may read the configuration while others may not is the server's.
	if c.mode()&0o044 == 0o040 {
		mode = 0o640
	}
	name := stem + "." + extension
	for n := 2; ; n++ {
		f, err := os.OpenFile(filepath.Join(filepath.Dir(c.path), name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			name = fmt.Sprintf("%s-%d.%s", stem, n, extension)
			continue
		}
		if err != nil {
			return "", err
		}
		return name, c.fill(f, []byte(strings.TrimSpace(secret)+"\n"), mode)
	}
}

// stage writes a temporary file in the folder of near, and returns its path.
func (c configFile) stage(near string, data []byte, mode fs.FileMode) (string, error) {
	f, err := os.CreateTemp(filepath.Dir(near), ".parley-init-")
	if err != nil {
		return "", err
	}
	return f.Name(), c.fill(f, data, mode)
}

// fill writes and closes a new file, and removes it on a failure. The file gets the configuration's owner, so that
// the server can read it after `sudo parley init`.
func (c configFile) fill(f *os.File, data []byte, mode fs.FileMode) (err error) {
	defer func() {
		err = errors.Join(err, f.Close())
		if err != nil {
			os.Remove(f.Name())
		}
	}()
	var found syscall.Stat_t
	if syscall.Stat(c.path, &found) == nil {
		if err := f.Chown(int(found.Uid), int(found.Gid)); err != nil {
			return err
		}
	}
	if err := f.Chmod(mode); err != nil {
		return err
	}
	if _, err := f.Write(data); err != nil {
		return err
	}
	return f.Sync()
}
