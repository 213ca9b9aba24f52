// Package link is what the server and a Pod say to each other, over the one Line between them.
//
// The line is multiplexed. The server opens a channel for each call, which begins with a Request and a Reply and may
// go on with plain bytes. The Pod opens a channel for each connection to the gateway.
package link

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/hashicorp/yamux"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
)

// Version changes whenever a server and a Pod of different builds would misunderstand each other.
const Version = 2

// The arguments that make Parley's binary play its parts in a Pod.
const (
	// MainVerb is the container's first process, which does all the work. The line's grace follows.
	MainVerb = "sandbox-pod"
	// BaseInImage follows those if the container's image has the box's base.
	BaseInImage = "base-in-image"
	// ConnectVerb is run by exec, and hands its stream to the first process.
	ConnectVerb = "sandbox-pod-connect"
	// InstallVerb copies Parley and a runtime for a container of another image, and waits until the network is shut.
	// The probe's address, the time to wait and the runtime's name follow.
	InstallVerb = "sandbox-pod-install"
)

// ExitOpened is the status of a first process that has found its network open after it was shut, and of an
// installer whose network has stayed open.
const ExitOpened = 77

// What things are called in a Pod.
const (
	// Installed holds Parley and its runtimes, as in Parley's image.
	Installed = "/opt/parley"
	Binary    = Installed + "/parley"
	Runtimes  = Installed + "/runtimes"
	// InstallTo is where the init container has the volume that becomes Installed.
	InstallTo = "/installed"
	// Own holds the box's folders, and Memory those that stay off the node's disk.
	Own    = "/agent"
	Memory = "/run/parley"
)

// Folders are those of bubblewrap, so that a conversation can go from one to the other. No login lasts.
var Folders = sandbox.Folders{
	Work:    Own + "/work",
	Home:    Own + "/home",
	Turn:    Own + "/turn",
	Skills:  Own + "/skills",
	Login:   Memory + "/login",
	Scratch: "/tmp",
}

// Op names a call.
type Op string

// The calls. Those that are not described are the methods of sandbox.Box.
const (
	// Hello comes first, and makes the box.
	Hello Op = "hello"
	// Reach waits until Address takes a connection, and AwaitShut until it takes none. No program starts before
	// AwaitShut has succeeded.
	Reach     Op = "reach"
	AwaitShut Op = "await shut"
	// Adopt waits until a Pod with BaseInImage has listed its base, and comes before any other call on its files.
	Adopt Op = "adopt"
	// Receive is followed by a stream of files. Changes is answered with one, and Confirm says that it was followed.
	Receive Op = "receive"
	Changes Op = "changes"
	Confirm Op = "confirm"

	OpenFile    Op = "open file"
	ListFolder  Op = "list folder"
	ReadFolder  Op = "read folder"
	Remove      Op = "remove"
	WriteLink   Op = "write link"
	MakeFolder  Op = "make folder"
	EmptyFolder Op = "empty folder"
	// Upload and WriteProgram are followed by the content.
	Upload       Op = "upload"
	WriteProgram Op = "write program"

	Ports Op = "ports"
	Dial  Op = "dial"
	// Start is answered twice: once the program has started, and once it has ended. Until then the server may send
	// Terminate or Kill on the same channel. Stdin and Stdout take up the program's pipes.
	Start     Op = "start"
	Terminate Op = "terminate"
	Kill      Op = "kill"
	Stdin     Op = "stdin"
	Stdout    Op = "stdout"
	Stop      Op = "stop"
)

// Request has the arguments of every call.
type Request struct {
	Op Op

	// These are for Hello.
	OnBase, HasLogin bool

	// Address is empty for the cluster's API server.
	Address string
	Within  time.Duration

	// Folder is in a stream besides the lasting ones. It is renamed to As, unless that is empty.
	Folder, As string
	Thorough   bool

	Place        sandbox.Place
	Name, Target string
	Limit        int

	Port    int
	Command sandbox.Command
	Process int
}

// Reply has the results of every call.
type Reply struct {
	// Failure is empty if the call worked. Kind is then a place in kinds, counted from 1, or 0.
	Failure string
	Kind    int

	// These answer Hello. LimitsWrites and LimitsSignals say what the node's kernel does for each program.
	Version                     int
	Env                         []string
	LimitsWrites, LimitsSignals bool

	Address string
	Names   []string
	Infos   []Info
	Ports   []int
	Process int
}

// Info describes a file.
type Info struct {
	Name     string
	Size     int64
	Mode     fs.FileMode
	Modified time.Time
}

// ErrOpen means that a Pod's network has stayed open.
var ErrOpen = errors.New("the Pod's network is open")

// kinds are the errors that callers tell apart. The list is only ever added to.
var kinds = []error{sandbox.ErrNoFile, sandbox.ErrNoListener, ErrOpen, snapshot.ErrTooBig}

// Failed is the reply for an error, which may be nil.
func Failed(err error) Reply {
	if err == nil {
		return Reply{}
	}
	reply := Reply{Failure: err.Error()}
	for i, kind := range kinds {
		if errors.Is(err, kind) {
			reply.Kind = i + 1
		}
	}
	return reply
}

// maxFailure bounds the text of a Pod's error.
const maxFailure = 4 << 10

// Err undoes Failed.
func (r Reply) Err() error {
	if r.Failure == "" {
		return nil
	}
	failed := failure{text: r.Failure[:min(len(r.Failure), maxFailure)]}
	if r.Kind > 0 && r.Kind <= len(kinds) {
		failed.kind = kinds[r.Kind-1]
	}
	return failed
}

type failure struct {
	text string
	kind error
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.kind }

// maxMessage bounds a request or a reply. The kernel takes less than this of a program's arguments and variables.
const maxMessage = 4 << 20

var errLong = fmt.Errorf("a message between the server and its Pod is over %d MiB", maxMessage>>20)

// Send writes one message.
func Send[M Request | Reply](to io.Writer, message M) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(message); err != nil {
		return err
	}
	if encoded.Len() > maxMessage {
		return errLong
	}
	return writeChunk(to, encoded.Bytes())
}

// Read reads one message, and no byte after it.
func Read[M Request | Reply](from io.Reader) (message M, _ error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return message, err
	}
	if size > maxMessage {
		return message, errLong
	}
	encoded := make([]byte, size)
	if _, err := io.ReadFull(from, encoded); err != nil {
		return message, err
	}
	err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&message)
	return message, err
}

const (
	// Each side asks after the other every pingEvery, and gives the link up if an answer takes silentFor and the grace.
	pingEvery = 10 * time.Second
	silentFor = 30 * time.Second
)

func config(grace time.Duration) *yamux.Config {
	c := yamux.DefaultConfig()
	c.KeepAliveInterval = pingEvery
	c.ConnectionWriteTimeout = silentFor + grace
	// A connection may wait for the gateway for as long as the box has too many.
	c.StreamOpenTimeout = 0
	c.LogOutput = io.Discard
	return c
}

// AtServer begins the server's end. The session closes the line, and allows for its grace.
func AtServer(line io.ReadWriteCloser, grace time.Duration) (*yamux.Session, error) {
	return yamux.Client(withFewPings(line), config(grace))
}

// AtPod begins the Pod's end. When the Pod closes a channel, it only says that it has no more to send. When the server
// closes one, the channel is over.
func AtPod(line io.ReadWriteCloser, grace time.Duration) (*yamux.Session, error) {
	c := config(grace)
	c.StreamCloseTimeout = 0
	return yamux.Server(line, c)
}

// Pipes makes one stream of two.
type Pipes struct {
	io.ReadCloser
	io.WriteCloser
}

// Close closes both.
func (p Pipes) Close() error {
	readErr := p.ReadCloser.Close()
	writeErr := p.WriteCloser.Close()
	return errors.Join(readErr, writeErr)
}
