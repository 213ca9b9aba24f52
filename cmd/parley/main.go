// Parley puts coding agents where a team already talks.
//
// The binary is also each sandbox's first process, which never gets as far as main. See package inside.
package main

import (
	"os"

	"parley/internal/app/cli"
)

func main() {
	os.Exit(cli.Main(server))
}
