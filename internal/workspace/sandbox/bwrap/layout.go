package bwrap

import (
	"os"
	"path/filepath"
	"strconv"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/gitmv"
	"parley/internal/workspace/sandbox/holder"
)

// The holder builds a box's file system in these folders.
const (
	// stagedRoot holds the system folders, and the mount points of the rest.
	stagedRoot = holder.Stage + "/root"
	// stagedOwn holds /agent and the scratch folders.
	stagedOwn = holder.Stage + "/own"
	// emptyFolder covers what is hidden.
	emptyFolder = holder.Stage + "/empty"
)

const agentPath = "/agent"

var scratchFolders = []string{"/tmp", "/var/tmp", "/dev/shm"}

// stagedMounts are the arguments that show a program what the holder has built. No target is in a folder that an agent
// can change or that an image has made, so bubblewrap meets none of their links.
var stagedMounts = []string{
	"--ro-bind", stagedRoot, "/", "--proc", "/proc", "--dev", "/dev",
	"--bind", stagedOwn + "/tmp", "/tmp",
	"--bind", stagedOwn + "/var/tmp", "/var/tmp",
	"--bind", stagedOwn + "/dev/shm", "/dev/shm",
	"--bind", stagedOwn + agentPath, agentPath, "--remount-ro", agentPath,
}

// keptPlaces are those that the server reaches through the holder's descriptors, since they may be overlays.
var keptPlaces = []sandbox.Place{sandbox.Work, sandbox.Home}

// plan lists the steps with which a holder builds a box.
type plan [][]string

func (p *plan) add(step ...string) { *p = append(*p, step) }

func (s *Sandbox) plan(spec sandbox.Spec) (plan, error) {
	var p plan
	p.add(holder.Listen, strconv.Itoa(box.GatewayPort))
	p.add(holder.Tmpfs, holder.Stage)
	p.add(holder.Folder, emptyFolder)
	for _, path := range scratchFolders {
		p.add(holder.Scratch, stagedOwn+path)
	}
	s.planOwnFolders(&p, spec)
	system, err := s.planSystem(spec)
	return append(p, system...), err
}

func (s *Sandbox) planOwnFolders(p *plan, spec sandbox.Spec) {
	for _, place := range keptPlaces {
		name := string(place)
		target := filepath.Join(stagedOwn, agentPath, name)
		own := filepath.Join(spec.Dir, name)
		if spec.Base == "" {
			p.add(holder.Bind, target, own)
		} else {
			p.add(holder.Overlay, target, filepath.Join(spec.Base, name), own, filepath.Join(spec.Dir, overlayFolder, name))
		}
		p.add(holder.Keep, target)
	}
	own := spec.HostFolders()
	p.add(holder.ReadOnly, stagedOwn+folders.Turn, own.Turn)
	if own.Skills != "" {
		p.add(holder.ReadOnly, stagedOwn+folders.Skills, own.Skills)
	}
	if own.Login != "" {
		p.add(holder.Bind, stagedOwn+folders.Login, own.Login)
	}
	if info, err := os.Lstat(spec.HistoryFolder()); err == nil && info.IsDir() {
		p.add(holder.ReadOnly, stagedOwn+historyPath, spec.HistoryFolder())
	}
	if spec.Base != "" {
		p.add(holder.Script, stagedOwn+wrapperPath+"/git", gitmv.Script)
	}
	p.add(holder.ReadOnly, stagedOwn+initPath, s.self)
	p.add(holder.Folder, stagedOwn+programPath)
}
