package bwrap

import (
	"debug/elf"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
)

// This file reads a sandbox.Root, whose content is hostile. It follows none of the root's links on the host.

// entryKind says what a root has at a path.
type entryKind int

const (
	missing entryKind = iota
	folder
	// other is a file, a link or a whiteout, at the path or on the way to it.
	other
)

func rootEntry(root sandbox.Root, path string) entryKind {
	if root.Dir == "" {
		return missing
	}
	if path == "/" {
		return folder
	}
	if kind := rootEntry(root, filepath.Dir(path)); kind != folder {
		return kind
	}
	info, err := os.Lstat(filepath.Join(root.Dir, path))
	switch {
	case err != nil:
		return missing
	case info.IsDir():
		return folder
	default:
		return other
	}
}

// besideRootLinks moves a path such as /lib/jvm to /usr if the root's /lib leads there. A mount point would otherwise
// hide that link, without which none of the root's programs starts.
func besideRootLinks(root sandbox.Root, path string) string {
	if root.Dir == "" {
		return path
	}
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	target, _ := os.Readlink(filepath.Join(root.Dir, top))
	if strings.TrimPrefix(target, "/") == "usr/"+top {
		return "/usr" + path
	}
	return path
}

// withRootsOwn adds a root's own users and groups after the agent's, which therefore wins where a number is in both.
func withRootsOwn(root sandbox.Root, standIns map[string]string) map[string]string {
	standIns["passwd"] += readEtc(root, "passwd")
	standIns["group"] += readEtc(root, "group")
	if profile := readEtc(root, "profile"); profile != "" {
		standIns["profile"] = box.KeepingPath(profile)
	}
	return standIns
}

// maxEtcFile bounds what is read of one of a root's files.
const maxEtcFile = 1 << 20

// readEtc returns "" unless the root has a regular file of that name, of a sensible size, in its /etc.
func readEtc(root sandbox.Root, name string) string {
	if root.Dir == "" {
		return ""
	}
	file, err := box.OpenRegular(root.Dir, "etc/"+name)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxEtcFile))
	if err != nil || len(content) == maxEtcFile {
		return ""
	}
	return string(content)
}

var errDynamic = errors.New("this build of Parley is linked dynamically; build it with CGO_ENABLED=0")

// checkStatic refuses a binary that needs a loader. As the first process, which is less confined than the agent, it
// would be run by the root's own.
var checkStatic = sync.OnceValue(func() error {
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	if slices.ContainsFunc(self.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return errDynamic
	}
	return nil
})
