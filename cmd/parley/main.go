// Parley puts coding agents where a team already talks.
package main

import (
	"os"

	"parley/internal/app/cli"
	"parley/internal/workspace/sandbox/inside"
)

func main() {
	inside.Main()
	os.Exit(cli.Main())
}
