package server

import (
	"path/filepath"
	"runtime"

	"parley/internal/runtime/pinned"
)

// XtermName is what `parley runtimes install` calls the packages of Xterm together.
const XtermName = "xterm"

// Xterm has the packages of xterm.js, which draws the console's terminal. They are the same for every processor.
var Xterm = []pinned.Release{xtermCore, xtermFit}

var (
	xtermCore = pinned.Release{Name: "xterm", Version: "6.0.0", Builds: map[string]pinned.Build{runtime.GOARCH: {
		Archive:   "@xterm/xterm/-/xterm-6.0.0.tgz",
		Integrity: "sha512-TQwDdQGtwwDt+2cgKDLn0IRaSxYu1tSUjgKarSDkUM0ZNiSRXFpjxEsvc/Zgc5kq5omJ+V0a8/kIM2WD3sMOYg==",
		Program:   "lib/xterm.mjs",
	}}}
	xtermFit = pinned.Release{Name: "xterm-fit", Version: "0.11.0", Builds: map[string]pinned.Build{runtime.GOARCH: {
		Archive:   "@xterm/addon-fit/-/addon-fit-0.11.0.tgz",
		Integrity: "sha512-jYcgT6xtVYhnhgxh3QgYDnnNMYTcf8ElbxxFzX0IZo+vabQqSPAjC3c1wJrKB5E19VwQei89QCiZZP86DCPF7g==",
		Program:   "lib/addon-fit.mjs",
	}}}
)

// xtermFiles finds xterm.js anew each time, so that installing it needs no restart.
func (n *Node) xtermFiles() map[string]string {
	core := Program{Release: xtermCore}.Pinned(n.Launcher.Dir)
	fit := Program{Release: xtermFit}.Pinned(n.Launcher.Dir)
	if core == "" || fit == "" {
		return nil
	}
	return map[string]string{"xterm.js": core, "fit.js": fit, "xterm.css": filepath.Join(core, "../../css/xterm.css")}
}
