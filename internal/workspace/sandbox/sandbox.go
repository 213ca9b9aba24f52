// Package sandbox confines an agent's process tree to its own files and one door.
package sandbox

import (
	"context"
	"io"
	"net/http"
	"path/filepath"
	"slices"
)

// Sandbox is a way of confining processes.
type Sandbox interface {
	// Open prepares a box, creating its folders on first use.
	Open(spec Spec) (Box, error)
}

// Spec describes one conversation's box.
type Spec struct {
	// Dir is the host folder that holds the box's files from one opening to the next.
	Dir string
	// Mounts are host folders that appear read-only at their own paths, with their bin folders on PATH.
	Mounts []string
	// Skills and Login are host folders for Folders of those names. Either may be empty.
	Skills, Login string
	// Limits bound all its processes together, where the system allows.
	Limits Limits
	// Gateway serves all that leaves the box: plain HTTP requests, and proxy requests for other hosts.
	Gateway http.Handler
}

// Limits are zero for none.
type Limits struct {
	// Memory is in bytes, and includes the scratch folders.
	Memory int64
	// Processes counts threads too.
	Processes int
	// Disk is in bytes. No kernel limit exists without root, so the server measures the box's folders.
	Disk int64
}

// UsualLimits hold unless the owner sets others.
var UsualLimits = Limits{Memory: 4 << 30, Processes: 4096, Disk: 20 << 30}

// Box is an open sandbox.
type Box interface {
	// Inside gives the box's folders as its processes see them.
	Inside() Folders
	// Outside gives the same folders on the host. Their content is hostile: open it through os.Root.
	Outside() Folders
	// GatewayURL is the door's address as processes inside reach it, with no final slash.
	GatewayURL() string
	// Start runs a program in the working tree. ctx bounds only the start.
	Start(ctx context.Context, cmd Command) (Process, error)
	// Setenv adds NAME=value pairs for the programs that start from now on.
	Setenv(env ...string)
	// DeletedBytes is the disk space of the files that its processes have deleted and still hold open.
	DeletedBytes() int64
	// Close ends every process, waits for them, and shuts the door. The files stay. It may be called repeatedly.
	Close() error
}

// Folders are a box's own places.
type Folders struct {
	// Work is the working tree.
	Work string
	// Home is $HOME, and holds the runtime's memory.
	Home string
	// Turn holds the running turn's attachments, and Skills the agent's skills. Both are read-only inside.
	Turn, Skills string
	// Login holds a plan's credentials, apart from all that lasts.
	Login string
	// Scratch is $TMPDIR, and does not last.
	Scratch string
}

// Command is a program to run in a box.
type Command struct {
	// Program is a host path. Inside, it appears under a path that says nothing about the host.
	Program string
	// Package is a host folder that holds Program and the files it needs. Empty means Program alone.
	Package string
	Args    []string
	// Env holds NAME=value pairs. The box adds HOME, PATH, LANG, TMPDIR and the proxy settings,
	// and passes on nothing of the server's.
	Env []string
}

// Process is a running Command with all its descendants, which never outlive it or the server.
type Process interface {
	Stdin() io.WriteCloser
	// Stdout reaches EOF once the process has ended and its output has been read.
	Stdout() io.Reader
	// Wait blocks until the whole tree has ended. A failure includes the end of stderr. It may be called repeatedly.
	Wait() error
	// Kill ends the whole tree and waits for it. It may be called repeatedly.
	Kill()
}

// Lasting names the folders under Spec.Dir that hold all that a conversation is to keep.
var Lasting = []string{"work", "home"}

// Folders gives the box's folders on the host.
func (s Spec) Folders() Folders {
	in := func(name string) string { return filepath.Join(s.Dir, name) }
	return Folders{Work: in("work"), Home: in("home"), Turn: in("turn"), Skills: s.Skills, Login: s.Login, Scratch: in("tmp")}
}

// Writable lists the folders that the box's processes can write to.
func (f Folders) Writable() []string {
	return slices.DeleteFunc(f.Owned(), func(dir string) bool { return dir == f.Turn })
}

// Owned lists the folders that are this box's alone.
func (f Folders) Owned() []string {
	return slices.DeleteFunc([]string{f.Work, f.Home, f.Turn, f.Login, f.Scratch}, func(dir string) bool { return dir == "" })
}
