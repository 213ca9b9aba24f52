// Parley puts coding agents where a team already talks.
package main

import (
	"os"

	"parley/internal/cli"
	"parley/internal/sandbox/inside"
)

func main() {
	inside.Main()
	os.Exit(cli.Main())
}
