package image

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
)

// maxLinks is the kernel's limit on the links in one path.
const maxLinks = 40

// tree is a root's folder. Its names mean what they do to a process for which the folder is "/".
type tree struct {
	*os.Root
	// overHost is true if the host's links count wherever the tree has nothing, as they do in the sandbox.
	overHost bool
}

// resolve follows every link in a name. The result is relative to the tree, has no link in it, and need not exist.
// os.Root would refuse the absolute links that are normal in an image. It still guards each use of the result.
func (t tree) resolve(name string) (string, error) {
	resolved := "."
	rest := name
	links := 0
	for rest != "" {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := relative(resolved + "/" + part)
		if len(next) > maxPathBytes {
			return "", errLongPath
		}
		target, isLink := t.readLink(next)
		if !isLink {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("its path has more than %d links", maxLinks)
		}
		if path.IsAbs(target) {
			resolved = "."
		}
		rest = target + "/" + rest
	}
	return resolved, nil
}

var errLongPath = fmt.Errorf("its path is longer than %d bytes", maxPathBytes)

func (t tree) readLink(name string) (target string, isLink bool) {
	target, err := t.Readlink(name)
	if t.overHost && os.IsNotExist(err) {
		target, err = os.Readlink("/" + name)
	}
	return target, err == nil
}

// relative cleans a name. As in the kernel, the parent of the top folder is that folder.
func relative(name string) string { return path.Join(".", path.Clean("/"+name)) }

// stat describes what a name leads to.
func (t tree) stat(name string) (fs.FileInfo, error) {
	resolved, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	return t.Lstat(resolved)
}

func (t tree) has(name string) bool {
	_, err := t.stat(name)
	return err == nil
}

func (t tree) hasProgram(name string) bool {
	info, err := t.stat(name)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// list gives the names in a folder. Unlike fs.ReadDir, it takes a name that is not UTF-8.
func (t tree) list(folder string) ([]string, error) {
	dir, err := t.Open(folder)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
}

// walk visits a name and all that is below it, each folder before it is read. It follows no link.
func (t tree) walk(name string, visit func(name string, info fs.FileInfo) error) error {
	info, err := t.Lstat(name)
	if err != nil {
		return err
	}
	if err := visit(name, info); err != nil || !info.IsDir() {
		return err
	}
	children, err := t.list(name)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := t.walk(path.Join(name, child), visit); err != nil {
			return err
		}
	}
	return nil
}
