package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Server is what the command line needs of the server that is linked into the program.
type Server struct {
	// Commands run and look after it.
	Commands func(*Settings) []*cobra.Command
	// DataDir is the data folder that a configuration file gives, or with "" the default file.
	DataDir func(file string) (string, error)
	// Runtimes names the pinned agent programs, each with its version.
	Runtimes func() []string
}

// NoServer is the Server of a system other than Linux.
var NoServer = Server{
	Commands: refusedCommands,
	DataDir: func(string) (string, error) {
		return "", errors.New("a server needs Linux, so none runs here; sign in to one with `parley login URL`")
	},
	Runtimes: func() []string { return nil },
}

func refusedCommands(*Settings) (all []*cobra.Command) {
	for name := range strings.FieldsSeq("init doctor runtimes serve backup restore migrate teams-package") {
		all = append(all, &cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error {
				return fmt.Errorf("`parley %s` needs Linux; run it on the server's machine", name)
			},
		})
	}
	return all
}
