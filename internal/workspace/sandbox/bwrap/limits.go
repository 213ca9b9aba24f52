package bwrap

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// countsPerSandbox reports whether the kernel counts a user's processes in each user namespace apart.
func countsPerSandbox() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name) // it fails only for a bad pointer
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 14
}

// limitProcesses bounds a bubblewrap that has started nothing yet. The kernel counts all of the holder's user namespace
// against the limit, and so all the programs of a box together.
func limitProcesses(pid, processes int) error {
	if processes == 0 || !countsPerSandbox() {
		return nil
	}
	var current unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &current); err != nil {
		return err
	}
	limit := min(uint64(processes), current.Max)
	return unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: limit, Max: limit}, nil)
}

// cgroups makes memory groups inside the server's own.
type cgroups struct {
	dir string
	// v1 is set on the older hierarchy, whose files have other names.
	v1 bool
}

// LimitMemory makes the sandbox hold to Limits.Memory, or says why it cannot. Call it once, while no box is open.
func (s *Sandbox) LimitMemory() error {
	// The server must be alone in its cgroup, and a probe has left the starter there.
	starter.Lock()
	defer starter.Unlock()
	endStarter()
	g, err := usableCgroups()
	if err != nil {
		return fmt.Errorf("%w; run the server as a systemd service with Delegate=yes", err)
	}
	g.removeStale()
	s.groups = &g
	return nil
}

// usableCgroups finds the server's group, and tries to make a child in it.
func usableCgroups() (cgroups, error) {
	own, _ := os.ReadFile("/proc/self/cgroup")
	g, err := findCgroups("/sys/fs/cgroup", string(own))
	if err != nil {
		return g, err
	}
	probe, err := g.make(1 << 30)
	if err != nil {
		return g, err
	}
	os.Remove(probe)
	return g, nil
}

func findCgroups(mount, own string) (g cgroups, err error) {
	for line := range strings.Lines(own) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 {
			continue
		}
		hierarchy, controllers, path := fields[0], fields[1], fields[2]
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			return cgroups{dir: filepath.Join(mount, "memory", path), v1: true}, nil
		}
		if hierarchy == "0" {
			g.dir = filepath.Join(mount, path)
		}
	}
	return g, moveToChild(g.dir)
}

// moveToChild moves the server into a child of its own, since a group whose children have limits can hold no process.
func moveToChild(dir string) error {
	pid := strconv.Itoa(os.Getpid())
	if members, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs")); strings.TrimSpace(string(members)) != pid {
		return errors.New("the server does not have a cgroup to itself")
	}
	leaf := filepath.Join(dir, "server")
	if err := os.MkdirAll(leaf, 0o755); err != nil {
		return err
	}
	if err := set(leaf, "cgroup.procs", pid); err != nil {
		return err
	}
	return set(dir, "cgroup.subtree_control", "+memory")
}

func set(dir, file, value string) error {
	return os.WriteFile(filepath.Join(dir, file), []byte(value), 0o644)
}

const groupName = "parley-%d-"

func (g cgroups) make(limit int64) (dir string, err error) {
	dir = filepath.Join(g.dir, fmt.Sprintf(groupName, os.Getpid())+rand.Text()[:8])
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	bytes := strconv.FormatInt(limit, 10)
	// The files for swap are there only where that is counted.
	if g.v1 {
		err = set(dir, "memory.limit_in_bytes", bytes)
		_ = set(dir, "memory.memsw.limit_in_bytes", bytes)
	} else {
		err = set(dir, "memory.max", bytes)
		_ = set(dir, "memory.swap.max", "0")
	}
	if err != nil {
		os.Remove(dir)
	}
	return dir, err
}

// removeStale removes the groups of servers that were killed.
func (g cgroups) removeStale() {
	entries, _ := os.ReadDir(g.dir)
	for _, e := range entries {
		var pid int
		if _, err := fmt.Sscanf(e.Name(), groupName, &pid); err == nil && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			os.Remove(filepath.Join(g.dir, e.Name()))
		}
	}
}

// group is the folder of one box's memory group, or "" where there is no limit.
type group string

func (g *cgroups) open(limit int64) (group, error) {
	if g == nil || limit == 0 {
		return "", nil
	}
	dir, err := g.make(limit)
	if err != nil {
		return "", err
	}
	return group(dir), nil
}

func (g group) add(pid int) error {
	if g == "" {
		return nil
	}
	return set(string(g), "cgroup.procs", strconv.Itoa(pid))
}

func (g group) close() {
	if g != "" {
		os.Remove(string(g))
	}
}
