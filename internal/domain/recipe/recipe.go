// Package recipe describes a development environment, as an agent's configuration or a repository asks for it.
package recipe

import "time"

// Recipe is what a working tree needs around it. It holds no secret.
type Recipe struct {
	// Image is the OCI image that is the sandbox's root. Empty means the host's system folders.
	Image string
	// Packages are installed with apt, on top of the image or the host's folders.
	Packages []string
	// Setup has the scripts that prepare a working tree, in order.
	Setup []Script
	// Env may refer to SandboxVariables, which Expand fills in.
	Env      map[string]string
	Services []Service
}

// Script is a bash script.
type Script struct {
	// Dir is the folder of the working tree in which the script runs.
	Dir  string
	Text string
}

// Service is a program that runs beside the agent.
type Service struct {
	Name string
	// Dir is the folder of the working tree in which Run and Ready run.
	Dir string
	// Run is a bash script that goes on for as long as the service does.
	Run string
	// Ready is a bash script that succeeds once the service can be used. It may be empty.
	Ready string
	// Timeout bounds the wait for Ready.
	Timeout time.Duration
}

// Found is what one repository asks for.
type Found struct {
	Recipe
	// File is the path in the repository that the recipe was read from. It is empty if there is no such file.
	File string
	// Problem says what is wrong with the file, and names the line. The recipe is then empty.
	Problem string
	// LeftOut names the keys of a devcontainer.json that have no effect.
	LeftOut []string
}

// ReadFile gives a file of a repository's configured branch. It fails with fs.ErrNotExist if there is none.
type ReadFile func(path string) ([]byte, error)

// Finder reads the recipe of the repository that is checked out in dir. It fails only if read does.
// With ownOnly, a devcontainer.json does not count.
type Finder func(read ReadFile, dir string, ownOnly bool) (Found, error)
