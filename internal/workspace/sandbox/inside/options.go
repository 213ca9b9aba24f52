package inside

import (
	"errors"
	"strconv"

	"parley/internal/workspace/sandbox/wire"
)

// Options tell the first process what to do. They travel over a socket, since a command line is public, and since the
// program's variables must have no effect on a process that is less confined than the program.
type Options struct {
	// User is the program's user and group. With 0, it keeps those of the first process.
	User int
	// Linger keeps the descendants of a program that has succeeded, until they end by themselves.
	Linger bool
	// Terminal is true if the input is a terminal, which the program is to control, and to write its errors to.
	Terminal bool
	// Dir is the program's working folder.
	Dir         string
	Program     string
	ProgramArgs []string
	Env         []string
}

// Encode gives the messages that the first process waits for.
func (o Options) Encode() []byte {
	settings := wire.Encode(
		strconv.Itoa(o.User), strconv.FormatBool(o.Linger), o.Dir, o.Program, strconv.FormatBool(o.Terminal))
	return append(append(settings, wire.Encode(o.ProgramArgs...)...), wire.Encode(o.Env...)...)
}

// ErrArguments means that the process was not started by a sandbox.
var ErrArguments = errors.New("this command is for Parley's own use")

func receiveOptions() (Options, error) {
	var settings, args, env []string
	for _, message := range []*[]string{&settings, &args, &env} {
		words, _, err := wire.Blocking(controlFD).Receive()
		if err != nil {
			return Options{}, ErrArguments
		}
		*message = words
	}
	user, err := strconv.Atoi(settings[0])
	return Options{
		User: user, Linger: settings[1] == "true", Dir: settings[2], Program: settings[3], ProgramArgs: args, Env: env,
		Terminal: settings[4] == "true",
	}, err
}
