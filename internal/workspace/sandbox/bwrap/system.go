package bwrap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/holder"
)

// skeleton holds the mount points, the links and the stand-ins of a box's root. It lies above a sandbox.Root, so that a
// folder of the skeleton's hides a link of that name.
const skeleton = holder.Stage + "/skeleton"

// systemPlan plans the read-only part of a box.
type systemPlan struct {
	root   sandbox.Root
	hidden []string
	// shown are the host's paths that are in the box so far.
	shown []string
	// targets has the path in the box of each host folder that is mounted.
	targets []target
	// The steps in skeleton come before the root is mounted, and those in mounts after it.
	skeleton, mounts plan
}

type target struct{ source, path string }

func (s *Sandbox) planSystem(spec sandbox.Spec) (plan, error) {
	p := &systemPlan{root: spec.Root, hidden: s.Paths()}
	for _, path := range []string{"/proc", "/dev", "/tmp", "/var/tmp", agentPath} {
		p.skeleton.add(holder.Folder, skeleton+path)
	}
	if spec.Root.Dir == "" || spec.Root.OverHost {
		system := box.System()
		for _, path := range system.Shown {
			if small := system.Small[path]; small != nil && p.mayCopy(path) {
				p.copy(small)
			} else {
				p.addSystem(path)
			}
		}
		p.withhold(system.Withheld, box.Real(spec.Mounts...))
	}
	for _, path := range slices.Sorted(slices.Values(spec.Mounts)) {
		if err := p.addMount(filepath.Clean(path)); err != nil {
			return nil, err
		}
	}
	p.addStandIns()
	p.hideRuntimeSettings()
	if spec.Root.Dir == "" {
		p.skeleton.add(holder.Bind, stagedRoot, skeleton)
	} else {
		if err := checkStatic(); err != nil {
			return nil, err
		}
		p.skeleton.add(holder.Merge, stagedRoot, skeleton, spec.Root.Dir)
	}
	return slices.Concat(p.skeleton, p.mounts), nil
}

// addSystem shows one of the host's system folders or files, below what the root has at the same path.
func (p *systemPlan) addSystem(path string) {
	source, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	info, err := os.Stat(source)
	if err != nil {
		return
	}
	above := rootEntry(p.root, path)
	switch {
	case above == other:
		// The root's own file or link takes its place.
	case !info.IsDir() && within(source, p.hidden...):
		// It is one of Parley's own files.
	case source != path && within(source, p.shown...):
		// Programs read /etc/localtime as a link, and a link is cheaper than a mount.
		p.skeleton.add(holder.Link, skeleton+path, source)
		p.shown = append(p.shown, path)
	case above == missing:
		p.show(source, path, info, holder.Bind, source)
	case info.IsDir():
		p.show(source, path, info, holder.Merge, filepath.Join(p.root.Dir, path), source)
	}
}

// mayCopy reports whether a host's path has nothing of the root's above it, and nothing to do with what is hidden.
func (p *systemPlan) mayCopy(path string) bool {
	holdsHidden := slices.ContainsFunc(p.hidden, func(hidden string) bool { return within(hidden, path) })
	return !holdsHidden && !within(path, p.hidden...) && rootEntry(p.root, path) == missing
}

// copy puts a small file or folder in the skeleton, since each mount slows the start of every program.
func (p *systemPlan) copy(entries []box.HostEntry) {
	for _, entry := range entries {
		target := skeleton + entry.Path
		switch {
		case entry.Mode.IsDir():
			p.skeleton.add(holder.Folder, target)
		case entry.Mode.Type() == fs.ModeSymlink:
			p.skeleton.add(holder.Link, target, entry.Content)
		case entry.Mode&0o001 != 0:
			p.skeleton.add(holder.Script, target, entry.Content)
		default:
			p.skeleton.add(holder.File, target, entry.Content)
		}
	}
	p.shown = append(p.shown, entries[0].Path)
}

// addMount shows a folder that the owner has named.
func (p *systemPlan) addMount(path string) error {
	source, err := filepath.EvalSymlinks(path)
	if err != nil {
		return fmt.Errorf("mount %s: %w", path, errors.Unwrap(err))
	}
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if within(path, p.shown...) {
		// The path is there already, and at most lacks what a link in it leads to.
		if within(source, p.shown...) {
			return nil
		}
		path = source
	}
	if within(path, scratchFolders...) {
		p.mounts.add(holder.ReadOnly, stagedOwn+path, source)
		p.cover(source, stagedOwn+path)
		p.shown = append(p.shown, path)
		return nil
	}
	p.show(source, besideRootLinks(p.root, path), info, holder.Bind, source)
	return nil
}

// show mounts a host's file or folder at a path in the box, with a step of the given kind.
func (p *systemPlan) show(source, path string, info fs.FileInfo, kind string, args ...string) {
	if info.IsDir() {
		p.skeleton.add(holder.Folder, skeleton+path)
	} else {
		p.skeleton.add(holder.File, skeleton+path, "")
	}
	p.mounts.add(append([]string{kind, stagedRoot + path}, args...)...)
	p.cover(source, stagedRoot+path)
	p.targets = append(p.targets, target{source: source, path: path})
	p.shown = append(p.shown, path)
}

// cover blanks out what is to be hidden in a mounted host folder.
func (p *systemPlan) cover(source, mounted string) {
	for _, hidden := range p.hidden {
		if !within(hidden, source) {
			continue
		}
		blank := os.DevNull
		if info, err := os.Stat(hidden); err == nil && info.IsDir() {
			blank = emptyFolder
		}
		p.mounts.add(holder.Cover, filepath.Join(mounted, strings.TrimPrefix(hidden, source)), blank)
	}
}

// withhold puts empty files and folders in the place of private ones, which programs take better than a refusal.
// It leaves those that the owner has mounted.
func (p *systemPlan) withhold(paths, mounted []string) {
	const emptyFile, emptySettings = holder.Stage + "/empty-file", holder.Stage + "/empty-settings"
	p.mounts.add(holder.File, emptyFile, "")
	p.mounts.add(holder.File, emptySettings, "<settings/>\n")
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || within(path, mounted...) {
			continue
		}
		blank := emptyFile
		if info.IsDir() {
			blank = emptyFolder
		} else if filepath.Base(path) == box.MavenSettings {
			blank = emptySettings
		}
		for _, t := range p.targets {
			if within(path, t.source) {
				p.mounts.add(holder.Cover, filepath.Join(stagedRoot, t.path, strings.TrimPrefix(path, t.source)), blank)
			}
		}
	}
}

func (p *systemPlan) addStandIns() {
	for name, content := range withRootsOwn(p.root, box.StandIns(uid, uid, folders.Home)) {
		path := "/etc/" + name
		p.skeleton.add(holder.File, skeleton+path, content)
		// The owner may have mounted all of /etc.
		if within(path, p.shown...) {
			p.mounts.add(holder.Cover, stagedRoot+path, skeleton+path)
		}
	}
}

// runtimeSettings are the folders whose settings the agents' programs put above Parley's.
var runtimeSettings = []string{"/etc/claude-code", "/etc/codex", "/etc/opencode"}

// hideRuntimeSettings empties those folders of the root, which a repository may have chosen. It leaves those that the
// owner has mounted.
func (p *systemPlan) hideRuntimeSettings() {
	for _, path := range runtimeSettings {
		if rootEntry(p.root, path) != missing && !within(path, p.shown...) {
			p.skeleton.add(holder.Folder, skeleton+path)
			p.mounts.add(holder.Cover, stagedRoot+path, emptyFolder)
		}
	}
}

// within reports whether a clean path is one of the folders, or below one.
func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		rest, found := strings.CutPrefix(path, folder)
		return found && (rest == "" || rest[0] == '/' || folder == "/")
	})
}
