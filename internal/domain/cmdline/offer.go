package cmdline

import (
	"regexp"
	"slices"
	"strings"
)

// anyArguments are programs that do the same kind of thing whatever they are given.
var anyArguments = strings.Fields("basename cat cd cmp cut date df diff dirname du echo eslint file gofmt grep head " +
	"jest jq ls mkdir mypy nl prettier pwd pytest realpath rg ruff sleep stat tail touch tr true tsc vitest wc which")

// withSubcommands says how many words name what a program is to do, its own name included.
var withSubcommands = map[string]int{
	"bun": 2, "bundle": 2, "cargo": 2, "composer": 2, "docker": 2, "dotnet": 2, "git": 2, "go": 2, "gradle": 2,
	"helm": 2, "just": 2, "kubectl": 2, "make": 2, "mix": 2, "mvn": 2, "npm": 2, "pip": 2, "pip3": 2, "pnpm": 2,
	"poetry": 2, "terraform": 2, "uv": 2, "yarn": 2, "./gradlew": 2, "./mvnw": 2,
	"aws": 3, "gh": 3,
}

var (
	// longer holds the beginnings that need one more word to say what is done.
	longer = []string{
		"bun run", "docker compose", "docker container", "docker image", "git remote", "git stash", "git worktree",
		"go mod", "go tool", "npm run", "pnpm run", "uv pip", "yarn run",
	}
	// openEnded are the words after which the rest is a command, or a setting that can name one.
	openEnded = strings.Fields("alias bisect config create debug difftool dlx env eval exec explore filter-branch " +
		"for-each-repo init mergetool node rebase run run-script shell ssh submodule tool workspace workspaces x")

	subcommand = regexp.MustCompile(`^\w[\w:.-]*$`)
	python     = regexp.MustCompile(`^python[\d.]*$`)
	// checkers are the modules of Python's that are offered.
	checkers = strings.Fields("black flake8 mypy pytest ruff unittest")
)

// Offer gives a beginning that people can allow without allowing much else. It reports false for a command that has
// none, such as an interpreter, a wrapper, or a program that is not known here.
func (c Command) Offer() (b Beginning, ok bool) {
	for _, w := range c.words {
		if w.form != literal {
			break
		}
		b = append(b, w.text)
	}
	length := offeredLength(b)
	if length == 0 || c.Opaque || length < c.decisive {
		return nil, false
	}
	return b[:length:length], true
}

// offeredLength says how many of a command's words are offered, or is 0.
func offeredLength(words []string) int {
	switch {
	case len(words) == 0:
		return 0
	case slices.Contains(anyArguments, words[0]):
		return 1
	case len(words) > 2 && python.MatchString(words[0]) && words[1] == "-m" && slices.Contains(checkers, words[2]):
		return 3
	}
	length := withSubcommands[words[0]]
	if len(words) > 1 && slices.Contains(longer, words[0]+" "+words[1]) {
		length++
	}
	if length == 0 || len(words) < length || words[1] == "api" || slices.Contains(openEnded, words[length-1]) {
		return 0
	}
	for _, w := range words[1:length] {
		if !subcommand.MatchString(w) {
			return 0
		}
	}
	return length
}
