package helper

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hashicorp/yamux"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/gitmv"
	"parley/internal/workspace/sandbox/inside"
	"parley/internal/workspace/sandbox/supervisor"
	"parley/internal/workspace/snapshot"
)

// server answers the calls on a link, with the same box that a local sandbox has.
type server struct {
	session *yamux.Session
	// box and gateway are set by Hello, which is answered before any other call is made.
	box     *box.Box
	gateway net.Listener
	// shut is true once the network has been seen to be shut.
	shut atomic.Bool
	// pipes has the programs' inputs and outputs, by their pipeKey, until the server takes them up.
	pipes    sync.Map
	programs atomic.Int64

	mirroring sync.Mutex
	mirror    *snapshot.Mirror
	// adopt is nil unless the image has a base. It returns once the mirror knows that base's files.
	adopt func() error
}

var lasting = snapshot.Tree{Dir: link.Own, Folders: sandbox.Lasting}

// beginToAdopt lists the base's files in the time that the kubelet takes to report the Pod's start.
func (s *server) beginToAdopt() {
	s.mirror = snapshot.NewMirror(lasting, true)
	s.adopt = sync.OnceValue(func() error { return s.mirror.Adopt(context.Background()) })
	go s.adopt() //nolint:errcheck // the call Adopt gets the result
}

func (s *server) answer(channel net.Conn) {
	defer channel.Close()
	r, err := link.Read[link.Request](channel)
	if err != nil {
		return
	}
	// These go on after their reply.
	switch r.Op {
	case link.Start:
		s.run(channel, r.Command)
	case link.Stdin:
		s.feed(channel, r.Process)
	case link.Stdout:
		s.drain(channel, r.Process)
	case link.Dial:
		s.dial(channel, r.Port)
	case link.OpenFile:
		s.sendFile(channel, r)
	case link.Changes:
		s.sendChanges(channel, r.Thorough)
	default:
		body := link.ReadBody(channel)
		reply, err := s.call(r, body)
		if r.Op == link.Receive || r.Op == link.Upload || r.Op == link.WriteProgram {
			_, _ = io.Copy(io.Discard, body) // the server reads the reply once it has sent all
		}
		respond(channel, reply, err)
	}
}

// respond reports whether the call has worked, and the server has been told.
func respond(channel net.Conn, reply link.Reply, err error) bool {
	if err == nil {
		err = link.Send(channel, reply)
	}
	if err != nil {
		_ = link.Send(channel, link.Failed(err)) // the server may have gone
	}
	return err == nil
}

func (s *server) call(r link.Request, body io.Reader) (reply link.Reply, err error) {
	ctx := context.Background()
	switch r.Op {
	case link.Hello:
		return s.open(r)
	case link.Reach:
		reply.Address, err = reach(r.Address, r.Within)
	case link.AwaitShut:
		err = awaitShut(r.Address, r.Within)
		if err == nil {
			s.shut.Store(true)
			go exitIfOpened(r.Address)
		}
	case link.Receive:
		err = s.receive(ctx, r, body)
	case link.Adopt:
		err = s.adopt()
	case link.Confirm:
		s.mirroring.Lock()
		defer s.mirroring.Unlock()
		s.mirror.Confirm()
	case link.Ports:
		reply.Ports, err = s.box.Ports(ctx)
	case link.Stop:
		s.stop()
	default:
		return s.callOnFiles(ctx, r, body)
	}
	return reply, err
}

func (s *server) callOnFiles(ctx context.Context, r link.Request, body io.Reader) (reply link.Reply, err error) {
	switch r.Op {
	case link.ListFolder:
		reply.Names, err = s.box.ListFolder(ctx, r.Place, r.Name)
	case link.ReadFolder:
		var infos []fs.FileInfo
		infos, err = s.box.ReadFolder(ctx, r.Place, r.Name, r.Limit)
		reply.Infos = describe(infos...)
	case link.Remove:
		err = s.box.Remove(ctx, r.Place, r.Name)
	case link.WriteLink:
		err = s.box.WriteLink(ctx, r.Place, r.Name, r.Target)
	case link.MakeFolder:
		err = s.box.MakeFolder(ctx, r.Place, r.Name)
	case link.EmptyFolder:
		err = s.box.EmptyFolder(ctx, r.Place, r.Name)
	case link.Upload:
		err = s.box.Upload(ctx, r.Place, r.Name, body)
	case link.WriteProgram:
		var content []byte
		content, err = io.ReadAll(body)
		if err == nil {
			err = s.box.WriteProgram(ctx, r.Place, r.Name, content)
		}
	default:
		err = fmt.Errorf("the Pod's Parley has no call %q", r.Op)
	}
	return reply, err
}

func describe(infos ...fs.FileInfo) (all []link.Info) {
	for _, info := range infos {
		all = append(all, link.Info{Name: info.Name(), Size: info.Size(), Mode: info.Mode(), Modified: info.ModTime()})
	}
	return all
}

func (s *server) open(r link.Request) (reply link.Reply, err error) {
	folders := link.Folders
	if !r.HasLogin {
		folders.Login = ""
	}
	// The container's variables are the image's, and those of the owner's template.
	ofCluster := func(pair string) bool {
		return strings.HasPrefix(pair, "KUBERNETES_") || strings.HasPrefix(pair, "HOSTNAME=")
	}
	root := sandbox.Root{Dir: "/", Env: slices.DeleteFunc(os.Environ(), ofCluster)}
	spec := sandbox.Spec{Dir: link.Own, Login: folders.Login, Root: root}
	if err := box.MakeFolders(context.Background(), spec); err != nil {
		return reply, err
	}
	s.gateway, err = net.Listen("tcp4", box.GatewayAddress)
	if err != nil {
		return reply, err
	}
	writable, err := volumes()
	if err != nil {
		return reply, err
	}
	var wrappers string
	if s.adopt == nil {
		s.mirror = snapshot.NewMirror(lasting, r.OnBase)
	} else {
		wrappers, err = wrapGit()
	}
	if err != nil {
		return reply, err
	}
	writable = append(writable, box.Real(folders.Work, folders.Home, folders.Login)...)
	s.box = box.New(spec, box.Confinement{
		Inside: folders, Gateway: box.GatewayAddress, Listener: s.gateway, Path: box.Path, Wrappers: wrappers,
		Launch: func(c sandbox.Command, files box.Descriptors) (box.First, error) {
			return box.LaunchSelf(c, files, append([]string{supervisor.WritesVerb}, writable...)...)
		},
	})
	go s.forwardGateway(s.gateway)

	reply.Version = link.Version
	reply.LimitsWrites, reply.LimitsSignals = supervisor.Limits()
	reply.Env, err = s.box.Environ()
	return reply, err
}

// wrapGit returns the folder of a git that can move a base's folders. The kernel cannot rename those in an image.
func wrapGit() (string, error) {
	const folder = link.Own + "/.wrappers"
	if err := os.Mkdir(folder, 0o755); err != nil {
		return "", err
	}
	return folder, os.WriteFile(folder+"/git", []byte(gitmv.Script), 0o755)
}

func (s *server) stop() {
	s.box.Stop()
	s.gateway.Close()
	// Where a program can kill its first process, what it has started comes to this one.
	for _, pid := range inside.Descendants(1) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
	}
}

func (s *server) receive(ctx context.Context, r link.Request, body io.Reader) error {
	if r.As == "" {
		s.mirroring.Lock()
		defer s.mirroring.Unlock()
		return s.mirror.Receive(ctx, body, r.Folder)
	}
	apart, err := os.MkdirTemp(link.Own, ".")
	if err != nil {
		return err
	}
	defer os.Remove(apart)
	if err := snapshot.NewMirror(snapshot.Tree{Dir: apart}, false).Receive(ctx, body, r.Folder); err != nil {
		return err
	}
	// Unlike os.Rename, this takes the place of an empty folder.
	return syscall.Rename(filepath.Join(apart, r.Folder), filepath.Join(link.Own, r.As))
}

func (s *server) sendChanges(channel net.Conn, thorough bool) {
	s.mirroring.Lock()
	defer s.mirroring.Unlock()
	sendBody(channel, func(to io.Writer) error { return s.mirror.SendChanges(context.Background(), to, thorough) })
}

func (s *server) sendFile(channel net.Conn, r link.Request) {
	file, err := s.box.OpenFile(context.Background(), r.Place, r.Name)
	if err != nil {
		respond(channel, link.Reply{}, err)
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		respond(channel, link.Reply{}, err)
		return
	}
	if respond(channel, link.Reply{Infos: describe(info)}, nil) {
		sendBody(channel, func(to io.Writer) error {
			_, err := io.Copy(to, file)
			return err
		})
	}
}

// sendBody stops if the server closes the channel.
func sendBody(channel net.Conn, write func(io.Writer) error) {
	go hangUpAtEnd(channel)
	_ = link.SendBody(channel, write) // the body has the failure, unless the server has gone
}

func hangUpAtEnd(channel net.Conn) {
	_, _ = io.Copy(io.Discard, channel) // any failure is an end
	hangUp(channel)
}

func (s *server) dial(channel net.Conn, port int) {
	conn, err := s.box.Dial(context.Background(), port)
	if err != nil {
		respond(channel, link.Reply{}, err)
		return
	}
	defer conn.Close()
	if respond(channel, link.Reply{}, nil) {
		join(channel, conn)
	}
}
