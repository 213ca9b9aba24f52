package holder

import (
	"errors"
	"os"
	"strconv"
	"syscall"

	"parley/internal/workspace/sandbox/inside"
	"parley/internal/workspace/sandbox/wire"
)

// A step is one of these words, a target, and the arguments that are named here. No step follows a link in its target,
// since a root's links are hostile. A step that makes something also makes the folders on the way to it.
const (
	// Tmpfs mounts an empty file system on a folder.
	Tmpfs = "tmpfs"
	// Folder makes a folder.
	Folder = "folder"
	// Scratch makes a folder that all may write to.
	Scratch = "scratch"
	// File CONTENT makes a file.
	File = "file"
	// Script CONTENT makes a file that can be run.
	Script = "script"
	// Link PATH makes a symbolic link.
	Link = "link"
	// Bind SOURCE shows a file or a folder, with the mounts below it.
	Bind = "bind"
	// ReadOnly SOURCE shows a file or a folder that has no mounts below it, read-only.
	ReadOnly = "read-only"
	// Cover SOURCE is ReadOnly, but does nothing if the target does not exist or is behind a link.
	Cover = "cover"
	// Merge TOP BOTTOM mounts a read-only overlay.
	Merge = "merge"
	// Overlay LOWER UPPER WORK mounts a writable overlay.
	Overlay = "overlay"
	// Unmount takes away a Tmpfs with all that is mounted below it, and its folder.
	Unmount = "unmount"
	// Keep opens a folder for the server.
	Keep = "keep"
	// Listen brings loopback up, and keeps a listener for the server. Its target is the port.
	Listen = "listen"
)

// builder carries out a plan. Nothing else runs in the box meanwhile.
type builder struct {
	// kept are the descriptors for the server, in the order of their steps.
	kept []int
	// overlays are the targets of the writable ones.
	overlays []string
}

func (b *builder) followPlan() error {
	// The agent may be another user, whatever the server's umask is.
	defer syscall.Umask(syscall.Umask(0))
	steps, _, err := wire.Blocking(serverFD).Receive()
	if err != nil {
		return inside.ErrArguments
	}
	for _, joined := range steps {
		step := wire.Split(joined)
		if err := b.do(step[0], step[1], step[2:]); err != nil {
			return &os.PathError{Op: step[0], Path: shown(step[1]), Err: err}
		}
	}
	return nil
}

// followLater carries out a step while programs run, so its target must be in no folder that they can change.
func (b *builder) followLater(step []string, report int) {
	defer syscall.Close(report)
	defer syscall.Umask(syscall.Umask(0))
	var failure []string
	if err := b.do(step[0], step[1], step[2:]); err != nil {
		failure = append(failure, step[0]+" "+shown(step[1])+": "+err.Error())
	}
	_ = wire.Send(report, failure) // the server may no longer want it
}

// Stage is the folder on which a plan mounts its first Tmpfs. Every system has it, no box needs what it holds, and it
// stays in place when a box's own folder is renamed.
const Stage = "/dev/pts"

// shown leaves Stage out of a path, for a message.
func shown(path string) string {
	if len(path) > len(Stage) && path[:len(Stage)] == Stage {
		return path[len(Stage)+1:]
	}
	return path
}

func (b *builder) do(kind, target string, args []string) error {
	switch kind {
	case Listen:
		port, err := strconv.Atoi(target)
		if err != nil {
			return err
		}
		return b.keep(listen(port))
	case Keep:
		return b.keep(syscall.Open(target, pathOnly, 0))
	case Unmount:
		if err := syscall.Unmount(target, syscall.MNT_DETACH); err != nil {
			return err
		}
		return syscall.Rmdir(target)
	case Cover:
		if !existsPlainly(target) {
			return nil
		}
		return bindReadOnly(args[0], target)
	default:
		if err := makeFolders(parent(target)); err != nil {
			return err
		}
		return b.make(kind, target, args)
	}
}

func (b *builder) keep(fd int, err error) error {
	b.kept = append(b.kept, fd)
	return err
}

func (b *builder) make(kind, target string, args []string) error {
	switch kind {
	case Tmpfs:
		return syscall.Mount("tmpfs", target, "tmpfs", harmless, "mode=755")
	case Folder:
		return makeFolder(target)
	case Scratch:
		return syscall.Mkdir(target, 0o1777)
	case File:
		return makeFile(target, args[0], 0o644)
	case Script:
		return makeFile(target, args[0], 0o755)
	case Link:
		return syscall.Symlink(args[0], target)
	case Bind:
		return bind(args[0], target, syscall.MS_REC)
	case ReadOnly:
		return bindReadOnly(args[0], target)
	case Merge:
		return merge(target, args[0], args[1])
	case Overlay:
		b.overlays = append(b.overlays, target)
		return overlay(target, args[0], args[1], args[2])
	default:
		return errors.New("unknown step")
	}
}
