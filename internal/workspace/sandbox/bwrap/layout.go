package bwrap

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
)

// layout returns the arguments that build a box's file system.
func (s *Sandbox) layout(spec sandbox.Spec) []string {
	args := []string{"--proc", "/proc", "--dev", "/dev", "--dir", "/var"}
	for _, scratch := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		args = append(args, "--perms", "1777", "--tmpfs", scratch)
	}
	system, hidden := box.System(), s.Paths()
	for i, path := range slices.Concat(system, spec.Mounts) {
		source, err := filepath.EvalSymlinks(path)
		if err != nil && i < len(system) {
			continue
		}
		args = append(args, readOnly(path, path)...)
		args = append(args, covers(hidden, source, path)...)
	}
	for _, name := range []string{"passwd", "group", "hosts"} {
		args = append(args, readOnly(filepath.Join(spec.Dir, "etc", name), "/etc/"+name)...)
	}
	own := spec.HostFolders()
	args = append(args, "--dir", "/agent")
	args = append(args, "--bind", own.Work, folders.Work)
	args = append(args, "--bind", own.Home, folders.Home)
	args = append(args, "--ro-bind", own.Turn, folders.Turn)
	if own.Skills != "" {
		args = append(args, "--ro-bind", own.Skills, folders.Skills)
	}
	if own.Login != "" {
		args = append(args, "--bind", own.Login, folders.Login)
	}
	return args
}

// readOnly makes the target's parent by itself, since bubblewrap may make it private.
func readOnly(source, target string) []string {
	return []string{"--dir", filepath.Dir(target), "--ro-bind", source, target}
}

// covers blanks out what is to be hidden in a host folder that appears at target.
func covers(all []string, source, target string) (args []string) {
	for _, hidden := range all {
		within, err := filepath.Rel(source, hidden)
		if err != nil || !filepath.IsLocal(within) {
			continue
		}
		at := filepath.Join(target, within)
		// What is in a folder that is blanked out has no place to be covered at.
		if slices.ContainsFunc(all, func(outer string) bool {
			return strings.HasPrefix(outer+"/", source+"/") && strings.HasPrefix(hidden, outer+"/")
		}) {
			continue
		}
		if info, err := os.Stat(hidden); err == nil && info.IsDir() {
			args = append(args, "--tmpfs", at, "--remount-ro", at)
		} else {
			args = append(args, "--ro-bind", os.DevNull, at)
		}
	}
	return args
}
