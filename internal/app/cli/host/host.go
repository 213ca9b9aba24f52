// Package host has the commands that run and look after a server. They need Linux.
package host

import (
	"os"

	"github.com/spf13/cobra"

	"parley/internal/app/cli"
	"parley/internal/app/config"
	"parley/internal/app/server"
)

// Server is the server that this program can be.
var Server = cli.Server{
	Commands: commands,
	DataDir:  func(file string) (string, error) { return config.DataDir(file, os.Getenv) },
	Runtimes: runtimes,
}

func commands(s *cli.Settings) []*cobra.Command {
	return []*cobra.Command{
		initCommand(s), doctorCommand(s), runtimesCommand(s), serveCommand(s),
		backupCommand(s), restoreCommand(s), migrateCommand(s), teamsPackageCommand(s),
	}
}

func runtimes() (all []string) {
	for _, p := range server.Programs {
		all = append(all, p.Name+" "+p.Version)
	}
	return all
}
