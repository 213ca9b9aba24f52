// Package git is the part of a sandbox's gateway that leads to an agent's repositories. Fetches are served from
// a mirror on this machine. Pushes are checked, and then made from outside the sandbox, where the credentials are.
package git

import (
	"fmt"
	"regexp"
	"strings"

	"parley/internal/domain/forge"
)

// Repo is a repository that an agent works on.
type Repo struct {
	// URL is anything that git can fetch from. It holds no password.
	URL string
	// User and Token sign in over HTTP.
	User, Token string
	// AppToken is true if the token is that of the agent's app, which can get another for a change to workflow files.
	AppToken bool
	// Author, unless it is zero, is whose the agent's commits are.
	Author forge.Author
	// Branch is where work starts, or empty for the default branch.
	Branch string
	// Head, if set, is a ref that leads to the commit to work on, such as a pull request's.
	Head string
	// Dir is its folder in the working tree.
	Dir string
}

// Environment returns the variables that send git in a sandbox to the gateway at base, and name the author of the
// commits for which Wrapper finds no other. repos are what New is given.
func Environment(repos []Repo, base, token, author string) []string {
	if len(repos) == 0 {
		return nil
	}
	settings := []setting{
		{"http." + base + "/.extraHeader", tokenHeader + ": " + token},
		{"user.name", author},
		{"user.email", author + "@parley.invalid"},
		{"push.autoSetupRemote", "true"},
		{"lfs." + base + "/.locksverify", "false"},
	}
	settings = append(settings, lfsFilters...)
	for i, e := range entrancesOf(repos) {
		settings = append(settings, setting{fmt.Sprintf("url.%s/%d/%s.insteadOf", base, i, stem), e.typed})
	}
	return append(asVariables(settings...), "GIT_TERMINAL_PROMPT=0")
}

// setting is one entry of git's configuration.
type setting struct{ key, value string }

// asVariables gives settings in the form that git reads from its environment.
func asVariables(settings ...setting) (env []string) {
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key))
		env = append(env, fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", len(settings)))
}

// stem stands in the gateway's paths for the beginning of a URL.
const stem = "repo"

// prefix begins the URL with or without its ".git".
func (r Repo) prefix() string { return strings.TrimSuffix(strings.TrimSuffix(r.URL, "/"), ".git") }

// Is reports whether an address is this repository's, apart from case and a final .git.
func (r Repo) Is(url string) bool {
	return url != "" && strings.EqualFold(r.prefix(), Repo{URL: url}.prefix())
}

// refPart leaves out all that git forbids in a name, or that means something in a refspec.
var refPart = regexp.MustCompile(`^[^\x00-\x20\x7f~^:?*\[\\.][^\x00-\x20\x7f~^:?*\[\\]*$`)

// ValidRef reports whether git takes this name for a branch or a ref.
func ValidRef(name string) bool {
	if len(name) > 250 || strings.Contains(name, "..") || strings.Contains(name, "@{") || strings.HasSuffix(name, ".") {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if !refPart.MatchString(part) || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return true
}
