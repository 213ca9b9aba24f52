package box

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// An image's variables are written for a container that can write anywhere. This file fits them to a read-only root.

// installFolders are where package managers install, each with the folder of the home that takes an image's place.
var installFolders = map[string]string{"CARGO_HOME": ".cargo", "GEM_HOME": ".gem", "GOPATH": "go"}

// stateFolders name other folders that programs write to. Without them, the programs use the home or the working tree.
var stateFolders = []string{
	"GOBIN", "GOCACHE", "GOMODCACHE", "BUNDLE_APP_CONFIG", "BUNDLE_BIN", "BUNDLE_PATH", "GRADLE_USER_HOME",
	"NPM_CONFIG_CACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
}

// setImage adds an image's variables, less its proxy settings and the folders that cannot be written to.
func (e environment) setImage(pairs []string, home string) {
	e.set(pairs...)
	maps.DeleteFunc(e, func(name, _ string) bool {
		return strings.HasSuffix(strings.ToLower(name), "_proxy") || slices.Contains(stateFolders, name)
	})
	if libraries := e["LD_LIBRARY_PATH"]; libraries != "" {
		e["LD_LIBRARY_PATH"] = absoluteOnly(libraries)
	}
	// The image's own gems stay in use. RubyGems takes a final colon for its default folders.
	if e["GEM_HOME"] != "" {
		e["GEM_PATH"] = e["GEM_HOME"] + ":" + e["GEM_PATH"]
	}
	var programs []string
	for _, name := range slices.Sorted(maps.Keys(installFolders)) {
		if e[name] != "" {
			e[name] = path.Join(home, installFolders[name])
			programs = append(programs, path.Join(e[name], "bin"))
		}
	}
	// pip installs to ~/.local when it cannot write to Python's own folder.
	programs = append(programs, e["PATH"], path.Join(home, ".local/bin"))
	e["PATH"] = absoluteOnly(strings.Join(programs, ":"))
}

// absoluteOnly drops a search path's relative and empty folders. Those are in the working tree, which may be a fork's.
func absoluteOnly(folders string) string {
	isRelative := func(folder string) bool { return !path.IsAbs(folder) }
	return strings.Join(slices.DeleteFunc(strings.Split(folders, ":"), isRelative), ":")
}
