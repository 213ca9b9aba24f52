// Package gitmv makes `git mv` of a folder work on an overlay.
//
// An overlay that is mounted without privileges answers EXDEV when a folder of its lower layer is renamed. mv and the
// package managers then copy, and git gives up. So a script takes git's place on PATH, and first moves the folders to
// the upper layer.
//
// A seccomp filter could do that for every program. But a call that waits for its supervisor fails with EINTR if a
// signal comes first, which would make every rename unreliable in a program with a signal handler.
package gitmv

import _ "embed"

// Script is to be named git, in a folder that is on PATH before the real git's.
//
//go:embed git.sh
var Script string
