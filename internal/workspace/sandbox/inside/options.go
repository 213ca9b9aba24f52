package inside

import (
	"errors"
	"strconv"
)

// Options tell the first process what to do.
type Options struct {
	// GatewayPort is where the program finds the gateway on localhost. With 0, the server listens by itself.
	GatewayPort int
	// User is the program's user and group. With 0, it keeps those of the first process.
	User int
	// Processes is how many processes and threads the program's user may have, or 0 for no limit.
	Processes int
	// JoinCgroup is true if descriptor 4 is a cgroup's list of members.
	JoinCgroup bool
	// Dir is the program's working folder.
	Dir         string
	Program     string
	ProgramArgs []string
}

// Args encodes the options. They go by position, since package flag is not ready when the first process runs.
func (o Options) Args() []string {
	args := []string{
		strconv.Itoa(o.GatewayPort), strconv.Itoa(o.User), strconv.Itoa(o.Processes), strconv.FormatBool(o.JoinCgroup),
		o.Dir, o.Program,
	}
	return append(args, o.ProgramArgs...)
}

// ErrArguments means that the first process was not started by a sandbox.
var ErrArguments = errors.New("this command is for Parley's own use")

func parseOptions(args []string) (Options, error) {
	if len(args) < 6 {
		return Options{}, ErrArguments
	}
	options := Options{JoinCgroup: args[3] == "true", Dir: args[4], Program: args[5], ProgramArgs: args[6:]}
	for i, field := range []*int{&options.GatewayPort, &options.User, &options.Processes} {
		number, err := strconv.Atoi(args[i])
		if err != nil {
			return Options{}, ErrArguments
		}
		*field = number
	}
	return options, nil
}
