package environment

import "parley/internal/domain/recipe"

// Setup gives the scripts to run in a new tree. There are none while all its repositories are missing.
func (p Plan) Setup() []recipe.Script {
	if len(p.Checkouts) > 0 && len(p.Fetched()) == 0 {
		return nil
	}
	return p.Recipe.Setup
}

func (p Plan) setupDigest() string { return digest(p.Setup(), p.Recipe.Env) }

// SetupName names a setup script to people.
func SetupName(script recipe.Script) string {
	if script.Dir == "." {
		return "setup"
	}
	return "setup in " + script.Dir
}

// SetupArgs are the arguments for a shell that run a setup script.
func SetupArgs(script recipe.Script) []string {
	return []string{"-c", `exec 2>&1; cd "./$1" && exec bash -e -c "$0" setup`, script.Text, script.Dir}
}
