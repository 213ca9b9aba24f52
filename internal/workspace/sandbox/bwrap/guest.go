package bwrap

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/holder"
)

// guestFolders are those that a guest has in place of the agent's.
type guestFolders struct {
	// staged is in the holder's file system. host is in the box's scratch folder, which no program of the box can see,
	// and which counts towards its disk limit.
	staged, host string
}

// launchGuest is launch with a guest's own folders over the agent's.
func (m *machine) launchGuest(spec sandbox.Spec, guest sandbox.Guest, files box.Descriptors) (box.First, error) {
	host, err := os.MkdirTemp(spec.HostFolders().Scratch, "guest-")
	if err != nil {
		return box.First{}, err
	}
	own := guestFolders{staged: filepath.Join(holder.Stage, filepath.Base(host)), host: host}
	remove := func() {
		// Whatever is left after a failure goes with the box.
		_ = m.holder.extend(plan{{holder.Unmount, own.staged}})
		_ = sandbox.Erase(own.host)
	}
	if err := m.stage(spec, own, files[0]); err != nil {
		remove()
		return box.First{}, fmt.Errorf("make the terminal's folders: %w", err)
	}
	first, err := m.launchWith(guest.Program, own.mounts(spec), files)
	if err != nil {
		remove()
		return box.First{}, err
	}
	wait := first.Wait
	first.Wait = func() error {
		defer remove()
		return wait()
	}
	return first, nil
}

func (m *machine) stage(spec sandbox.Spec, own guestFolders, tty *os.File) error {
	home, overlayWork := filepath.Join(own.host, "home"), filepath.Join(own.host, overlayFolder)
	for _, dir := range []string{home, overlayWork} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	if m.sandbox.root {
		if err := os.Lchown(home, nobody, nobody); err != nil {
			return err
		}
		// A program that opens /dev/stderr opens the terminal anew.
		if err := tty.Chown(nobody, nobody); err != nil {
			return err
		}
	}
	var p plan
	p.add(holder.Folder, own.staged)
	p.add(holder.Tmpfs, own.staged)
	for _, path := range scratchFolders {
		p.add(holder.Scratch, own.staged+path)
	}
	if spec.Base == "" {
		p.add(holder.Bind, own.staged+folders.Home, home)
	} else {
		p.add(holder.Overlay, own.staged+folders.Home, filepath.Join(spec.Base, string(sandbox.Home)), home, overlayWork)
	}
	p.add(holder.Folder, own.staged+folders.Turn)
	entries, err := os.ReadDir(spec.HostFolders().Turn)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			name := filepath.Join(folders.Turn, entry.Name())
			p.add(holder.ReadOnly, own.staged+name, stagedOwn+name)
		}
	}
	return m.holder.extend(p)
}

// mounts come after stagedMounts, and like those have no target in a folder that an agent can change.
func (own guestFolders) mounts(spec sandbox.Spec) []string {
	args := []string{
		"--unshare-ipc",
		"--bind", own.staged + folders.Home, folders.Home,
		"--ro-bind", own.staged + folders.Turn, folders.Turn,
	}
	for _, path := range scratchFolders {
		args = append(args, "--bind", own.staged+path, path)
	}
	if spec.Login != "" {
		args = append(args, "--ro-bind", emptyFolder, folders.Login)
	}
	return args
}

// extend has a running holder follow more steps.
func (h *holderProcess) extend(steps plan) error {
	for _, step := range steps {
		if err := h.follow(step); err != nil {
			return err
		}
	}
	return nil
}

func (h *holderProcess) follow(step []string) error {
	report, theirs, err := box.SocketPair()
	if err != nil {
		return err
	}
	defer report.Close()
	err = send(h.conn, append([]string{holder.Step}, step...), []*os.File{theirs})
	theirs.Close()
	if err != nil {
		return errHolderEnded
	}
	failure, _, err := receive(report)
	if err != nil {
		return errHolderEnded
	}
	if len(failure) > 0 {
		return errors.New(failure[0])
	}
	return nil
}
