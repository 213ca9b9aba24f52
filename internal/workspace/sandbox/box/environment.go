package box

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// maxVariable is the kernel's limit on one NAME=value pair.
const maxVariable = 128<<10 - 1

// environment has the value of each variable.
type environment map[string]string

func (e environment) set(pairs ...string) {
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok && name != "" {
			e[name] = value
		}
	}
}

// searchFirst moves a folder to the start of PATH, if it is on it.
func (e environment) searchFirst(folder string) {
	folders := strings.Split(e["PATH"], ":")
	if slices.Contains(folders, folder) {
		others := slices.DeleteFunc(folders, func(other string) bool { return other == folder })
		e["PATH"] = strings.Join(append([]string{folder}, others...), ":")
	}
}

// pairs names a variable that no program can be given, and never its value, which may be secret.
func (e environment) pairs() (all []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(e)) {
		pair := name + "=" + e[name]
		if strings.Contains(pair, "\x00") {
			return nil, fmt.Errorf("the variable %q holds a zero byte", name)
		}
		if len(pair) > maxVariable {
			return nil, fmt.Errorf("the variable %.100q is longer than 128 KiB", name)
		}
		all = append(all, pair)
	}
	return all, nil
}

// firstEnvironment is the root's variables, less those that only the box can get right.
func (b *Box) firstEnvironment() environment {
	env := environment{"PATH": b.confined.Path, "LANG": "C.UTF-8"}
	if root := b.spec.Root; root.Dir != "" && !root.OverHost {
		env.setImage(root.Env, b.Inside().Home)
	}
	env.set("HOME="+b.Inside().Home, "USER=agent", "SHELL=/bin/bash", "TMPDIR="+b.Inside().Scratch)

	var path []string
	if b.confined.Wrappers != "" {
		path = append(path, b.confined.Wrappers)
	}
	for _, m := range b.spec.Mounts {
		path = append(path, filepath.Join(m, "bin"))
	}
	env["PATH"] = strings.Join(append(path, env["PATH"]), ":")

	proxy := map[string]string{
		"http_proxy":  b.GatewayURL(),
		"https_proxy": b.GatewayURL(),
		"no_proxy":    "localhost,127.0.0.1,::1,127.0.0.0/8",
	}
	// Programs disagree on which case they read.
	for name, value := range proxy {
		env[name] = value
		env[strings.ToUpper(name)] = value
	}
	return env
}

// Setenv implements sandbox.Box.
func (b *Box) Setenv(env ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.env.set(env...)
}

// Environ lists the NAME=value pairs that a program would start with.
func (b *Box) Environ() ([]string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.env.pairs()
}

// Getenv implements sandbox.Box.
func (b *Box) Getenv(name string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.env[name]
}
