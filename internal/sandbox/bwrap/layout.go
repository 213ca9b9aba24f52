package bwrap

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parley/internal/sandbox"
)

// system is what ordinary tools need of the host. Of /etc/ssl it leaves out the private keys.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/os-release",
	"/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates", "/etc/protocols", "/etc/services",
}

// etc stands in for the host's files that name its people and its network.
var etc = map[string]string{
	"passwd": fmt.Sprintf("agent:x:%d:%[1]d:Agent:%s:/bin/bash\n", uid, folders.Home),
	"group":  fmt.Sprintf("agent:x:%d:\n", uid),
	"hosts":  "127.0.0.1 localhost sandbox\n::1 localhost\n",
}

func writeEtc(dir string) error {
	errs := []error{os.MkdirAll(filepath.Join(dir, "etc"), 0o700)}
	for name, content := range etc {
		path := filepath.Join(dir, "etc", name)
		errs = append(errs, os.WriteFile(path, []byte(content), 0o644), os.Chmod(path, 0o644))
	}
	return errors.Join(errs...)
}

// layout returns the arguments that build a box's file system.
func (s *Sandbox) layout(spec sandbox.Spec) []string {
	args := []string{"--proc", "/proc", "--dev", "/dev", "--dir", "/var"}
	for _, scratch := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		args = append(args, "--perms", "1777", "--tmpfs", scratch)
	}
	for i, path := range slices.Concat(system, spec.Mounts) {
		source, err := filepath.EvalSymlinks(path)
		if err != nil && i < len(system) {
			continue
		}
		args = append(append(args, readOnly(path, path)...), s.covers(source, path)...)
	}
	for name := range etc {
		args = append(args, readOnly(filepath.Join(spec.Dir, "etc", name), "/etc/"+name)...)
	}
	own := spec.Folders()
	args = append(args, "--dir", "/agent", "--bind", own.Work, folders.Work, "--bind", own.Home, folders.Home, "--ro-bind", own.Turn, folders.Turn)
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
func (s *Sandbox) covers(source, target string) (args []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, hidden := range s.hide {
		hidden, _ = filepath.EvalSymlinks(hidden)
		within, err := filepath.Rel(source, hidden)
		if err != nil || !filepath.IsLocal(within) {
			continue
		}
		at := filepath.Join(target, within)
		// What is in a folder that is blanked out has no place to be covered at.
		if slices.ContainsFunc(s.hide, func(outer string) bool {
			outer, _ = filepath.EvalSymlinks(outer)
			return outer != "" && strings.HasPrefix(outer+"/", source+"/") && strings.HasPrefix(hidden, outer+"/")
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
