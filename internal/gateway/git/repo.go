// Package git is the part of the sandbox's door that leads to an agent's repositories. Fetches are served from
// a mirror on this machine. Pushes are checked, and then made from outside the sandbox, where the credentials are.
package git

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Repo is a repository that an agent works on.
type Repo struct {
	// URL is anything that git can fetch from. It holds no password.
	URL string
	// User and Token sign in over HTTP.
	User, Token string
	// Branch is where work starts, or empty for the default branch.
	Branch string
	// Head, if set, is a ref that leads to the commit to work on, such as a pull request's.
	Head string
	// Dir is its folder in the working tree.
	Dir string
}

// Environment returns the variables that send git in a sandbox to the door at base, and sign its commits.
func Environment(repos []Repo, base, token, author string) (env []string) {
	if len(repos) == 0 {
		return nil
	}
	settings := [][2]string{
		{"http." + base + "/.extraHeader", "Authorization: Bearer " + token},
		{"user.name", author}, {"user.email", author + "@parley.invalid"}, {"push.autoSetupRemote", "true"},
	}
	for i, r := range repos {
		settings = append(settings, [2]string{fmt.Sprintf("url.%s/%d/%s.insteadOf", base, i, stem), r.prefix()})
	}
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s[1]))
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", len(settings)), "GIT_TERMINAL_PROMPT=0")
}

// stem stands in the door's paths for a repository's prefix.
const stem = "repo"

// prefix begins the URL with or without its ".git".
func (r Repo) prefix() string { return strings.TrimSuffix(strings.TrimSuffix(r.URL, "/"), ".git") }

// Is reports whether an address is this repository's, however it is spelt.
func (r Repo) Is(url string) bool {
	return url != "" && strings.EqualFold(r.prefix(), Repo{URL: url}.prefix())
}

// Checkout returns the arguments for a shell that clone a repository in a sandbox, and begin a branch there.
// If the repository has a Head, the branch begins at the given commit, and nothing of what that leads to now is used.
func (r Repo) Checkout(branch, commit string) []string {
	const script = `exec 2>&1; git clone --quiet ${3:+--branch "$3"} -- "$1" "$2" && cd "./$2" || exit
git rev-parse --quiet --verify HEAD >/dev/null || [ -z "$(git for-each-ref)" ] || { echo "It has no default branch; set one with branch."; exit 1; }
[ -n "$5" ] || exec git checkout --quiet --no-track -b "$4"
git fetch --quiet -- origin "$5" && git update-ref -- refs/parley/head "$6" && git checkout --quiet --no-track -B "$4" refs/parley/head`
	return []string{"-c", script, "checkout", r.URL, r.Dir, r.Branch, branch, r.Head, commit}
}

// refPart leaves out all that git forbids in a name, or that means something in a refspec.
var refPart = regexp.MustCompile(`^[^\x00-\x20\x7f~^:?*\[\\.][^\x00-\x20\x7f~^:?*\[\\]*$`)

// ValidRef reports whether git takes this name for a branch or a ref.
func ValidRef(name string) bool {
	return len(name) <= 250 && !strings.Contains(name, "..") && !strings.Contains(name, "@{") && !strings.HasSuffix(name, ".") &&
		!slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return !refPart.MatchString(part) || strings.HasSuffix(part, ".lock") })
}
