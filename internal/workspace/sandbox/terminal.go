package sandbox

import (
	"errors"
	"io"
	"strconv"
)

// Guest is a program that a person runs in a box, on a terminal.
//
// It shares the working tree, localhost and the limits with the box's other programs, and nothing else. Its home and
// scratch folders are its own, and end with it; the home folder begins as the base's. It has no Login, and of Turn only
// the names that begin with a dot, which are no attachments.
type Guest struct {
	// Program is a path as the box's processes see it.
	Program string
	Args    []string
	// Omit picks the box's variables that the guest does not get. Env holds NAME=value pairs that it gets besides.
	Omit func(name, value string) bool
	Env  []string
	Size Size
}

// Size is a terminal's, in characters.
type Size struct{ Rows, Columns uint16 }

// Terminal is a running Guest with all its descendants.
type Terminal interface {
	// Read reaches EOF once the guest has ended. Write is its keyboard.
	io.ReadWriter
	Resize(Size) error
	// Wait blocks until the guest has ended. It fails with an ExitStatus if that is how the guest failed.
	Wait() error
	// Close ends the guest, and waits for that. It may be called repeatedly.
	Close()
}

// ErrNoTerminal means that a kind of sandbox cannot keep a guest apart from the agent.
var ErrNoTerminal = errors.New("this kind of sandbox has no terminal")

// ExitStatus is how a program ended, if not with 0.
type ExitStatus int

func (s ExitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }
