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
	env := environment{"PATH": b.confined.Path, "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
	env.set(b.spec.Root.Env...)
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasSuffix(strings.ToLower(name), "_proxy") })
	env.set("HOME="+b.Inside().Home, "USER=agent", "TMPDIR="+b.Inside().Scratch)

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

// Getenv implements sandbox.Box.
func (b *Box) Getenv(name string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.env[name]
}
