// Package sandbox confines an agent's process tree to its own files and one gateway.
//
// A Box shows no host path, so that it fits a folder on this machine, an overlay, or a Pod whose files are reached over
// an exec stream. Host paths appear only as inputs: in Spec and Command, from the owner's configuration or from the
// local implementation of a workspace. A box elsewhere takes those as names of what it has to provide.
package sandbox

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"time"
)

// Sandbox is a way of confining processes.
type Sandbox interface {
	// Open prepares a box, creating its folders on first use. ctx bounds only the opening.
	Open(ctx context.Context, spec Spec) (Box, error)
}

// Spec describes one conversation's box.
type Spec struct {
	// Dir is the host folder in which the local implementation keeps the box's files from one opening to the next.
	Dir string
	// Base is a host folder with the folders work, home and history, which never change. If it is set, the box's
	// working tree and home folder are overlays on those, and Dir keeps only the changes. Only a sandbox that has said
	// that it can mount overlays is given one.
	Base string
	// Root is the zero value for the host's system folders. Only a sandbox with mounts of its own is given another.
	Root Root
	// Mounts are host folders, from the owner's configuration, that appear read-only at their own paths. Their bin
	// folders are on PATH.
	Mounts []string
	// Skills is the host folder in which the local implementation has installed the agent's skills. It may be empty.
	Skills string
	// Login is an empty host folder, apart from all that lasts, which the local implementation lends for the place of
	// that name. A box has no such place if Login is "".
	Login string
	// Limits bound all the box's processes together, where the system allows.
	Limits Limits
	// Gateway serves all that leaves the box: plain HTTP requests, and proxy requests for other hosts.
	Gateway http.Handler
	// Runtime names the agent's program, which a Remote has to bring along. It may be empty.
	Runtime string
	// Waiting is called once if the opening has to wait for room elsewhere. It may be nil.
	Waiting func()
}

// Root is a box's system folders, which are read-only inside.
type Root struct {
	// Dir is a host folder that is laid out like a root file system. Its content is hostile.
	Dir string
	// OverHost is true if Dir only adds to the host's system folders. Otherwise Dir takes their place.
	OverHost bool
	// Env holds an image's NAME=value pairs, such as its PATH.
	Env []string
	// Image names the image, for a sandbox that has it pulled elsewhere. Dir is empty then.
	Image string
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

// DefaultLimits hold unless the owner sets others.
var DefaultLimits = Limits{Memory: 4 << 30, Processes: 4096, Disk: 20 << 30}

// Box is an open sandbox.
type Box interface {
	Files
	Listeners
	// Inside gives the box's folders as its processes see them. The server must not open those paths.
	Inside() Folders
	// GatewayURL is the gateway's address as processes inside reach it, with no final slash.
	GatewayURL() string
	// Start runs a program. ctx bounds only the start. A box's programs share localhost and the scratch folders, and
	// cannot signal one another.
	Start(ctx context.Context, cmd Command) (Process, error)
	// StartTerminal runs a guest, or fails with ErrNoTerminal. ctx bounds only the start.
	StartTerminal(ctx context.Context, guest Guest) (Terminal, error)
	// Setenv adds NAME=value pairs for the programs that start from now on. A later value of a name replaces an earlier
	// one. The pairs may be hostile or secret: they reach only those programs, and are on no command line.
	Setenv(env ...string)
	// Getenv gives the value that a program would start with, or "".
	Getenv(name string) string
	// DeletedBytes is the disk space of the files that the box's processes have deleted and still hold open. A box
	// that does not use the server's disk reports 0.
	DeletedBytes() int64
	// Stop ends every process, waits for them, and shuts the gateway. No program starts afterwards, but Files still
	// works, so that what the programs left can be read. It may be called repeatedly.
	Stop()
	// Close is Stop, and gives up the box. The working tree and the home folder stay for the next opening. Once Close
	// has returned, nothing is mounted on them. It may be called repeatedly.
	Close() error
}

// Listeners reaches the TCP servers that a box's programs run on its localhost. The gateway is none of those, nor is
// anything of the host's or of another box's. What they say is hostile.
type Listeners interface {
	// Ports lists their ports, in order.
	Ports(ctx context.Context) ([]int, error)
	// Dial connects to one, and fails with ErrNoListener for any other port. It waits while the box has too many
	// connections. ctx bounds only the connecting.
	Dial(ctx context.Context, port int) (net.Conn, error)
}

// ErrNoListener means that the box was reached, and that none of its programs takes connections on the port.
var ErrNoListener = errors.New("nothing listens on that port")

// Place is one of a box's folders that the server can reach.
type Place string

// The places are those of the same names in Folders.
const (
	Work  Place = "work"
	Home  Place = "home"
	Turn  Place = "turn"
	Login Place = "login"
)

// Files reads and writes a box's files until the box is closed. A name is relative to its place, and has slashes.
//
// The files are hostile. No name or link leads outside the place, and a pipe does not block. The methods that write
// replace whatever the agent has left at the name, and whatever is no folder on the way to it. What they make is the
// agent's own. They are for use while nothing runs in the box, since a program could undo their work.
type Files interface {
	// ReadFile returns up to limit bytes from the start of a file. It fails with ErrNoFile if the name does not lead
	// to a readable, regular file in the place.
	ReadFile(ctx context.Context, place Place, name string, limit int64) ([]byte, error)
	// OpenFile opens what ReadFile would read, and fails as it would. Closing the box closes the file.
	OpenFile(ctx context.Context, place Place, name string) (fs.File, error)
	// ListFolder gives the names in a folder, in order. The name "." is the place itself. It fails with ErrNoFile if the
	// name does not lead to a readable folder in the place.
	ListFolder(ctx context.Context, place Place, name string) ([]string, error)
	// ReadFolder describes up to limit entries of a folder, in any order, and fails as ListFolder would. It describes a
	// link, and not its target.
	ReadFolder(ctx context.Context, place Place, name string, limit int) ([]fs.FileInfo, error)
	// Remove takes away whatever is at the name, if anything is.
	Remove(ctx context.Context, place Place, name string) error
	// WriteFile makes a regular file.
	WriteFile(ctx context.Context, place Place, name string, content []byte) error
	// WriteProgram is WriteFile for a file that can be run.
	WriteProgram(ctx context.Context, place Place, name string, content []byte) error
	// WriteLink makes a symbolic link. The target is a path as the box's processes see it.
	WriteLink(ctx context.Context, place Place, name, target string) error
	// MakeFolder makes a folder. A folder that is there already keeps its content.
	MakeFolder(ctx context.Context, place Place, name string) error
	// EmptyFolder makes an empty folder.
	EmptyFolder(ctx context.Context, place Place, name string) error
}

// ErrNoFile means that the box was reached, and has no such file to read.
var ErrNoFile = errors.New("no readable file")

// Folders are the paths of a box's own folders.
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
	// Program is a host path, from the owner's configuration or a pinned install. Inside, the program appears under a
	// path that says nothing about the host.
	Program string
	// Inside makes Program a path as the box's processes see it, such as an image's own /bin/bash.
	Inside bool
	// Package is a host folder that holds Program and the files it needs. Empty means Program alone.
	Package string
	Args    []string
	// Dir is the folder of the working tree in which the program starts. Empty means the tree's top.
	Dir string
	// Linger is for a program that may put itself in the background. If it succeeds, its Process lasts until the last
	// of its descendants has ended too.
	Linger bool
	// HidePorts keeps the program's own ports from Listeners, though not those of the commands that it runs.
	HidePorts bool
	// Env holds NAME=value pairs, which come after those of Box.Setenv. The box adds HOME, PATH, LANG, TMPDIR and the
	// proxy settings, and passes on nothing of the server's.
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
	// Terminate sends SIGTERM to each process of the tree, waits until all have ended or grace has passed, and then is
	// Kill.
	Terminate(grace time.Duration)
}
