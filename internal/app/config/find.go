package config

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"parley/internal/domain/chat"
	"parley/internal/domain/recipe"
	"parley/internal/lib/textfile"
)

const (
	// MaxRecipeFile bounds a repository's file, both as it is saved and with its aliases written out.
	MaxRecipeFile = 64 << 10
	// A thread is told of up to maxProblems problems, in up to maxProblemText bytes each.
	maxProblems    = 5
	maxProblemText = 400
)

// recipeFile is a place where a repository may keep its recipe. read gives the file's syntax error, and notes other
// problems in the reader.
type recipeFile struct {
	path string
	read func(r *reader, text, dir string) (recipe.Found, error)
}

// FindRecipe is a recipe.Finder. The first file that exists counts, even if it is empty or wrong.
func FindRecipe(read recipe.ReadFile, dir string, ownOnly bool) (recipe.Found, error) {
	files := []recipeFile{
		{recipe.OwnFile, readOwnFile},
		{".devcontainer/devcontainer.json", readDevcontainer},
		{".devcontainer.json", readDevcontainer},
	}
	if ownOnly {
		files = files[:1]
	}
	for _, file := range files {
		data, err := read(file.path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return recipe.Found{}, fmt.Errorf("read %s: %w", file.path, err)
		}
		found, problem := file.parse(data, dir)
		if problem != nil {
			return recipe.Found{File: file.path, Problem: summarize(problem)}, nil
		}
		found.File = file.path
		return found, nil
	}
	return recipe.Found{}, nil
}

func (f recipeFile) parse(data []byte, dir string) (recipe.Found, error) {
	if len(data) > MaxRecipeFile {
		return recipe.Found{}, fmt.Errorf("%s:1: the file is over 64 KiB; move long scripts to files of their own", f.path)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return recipe.Found{}, fmt.Errorf("%s: %w", f.path, err)
	}
	r := &reader{file: f.path, untrusted: true}
	found, err := f.read(r, text, dir)
	if err != nil {
		return recipe.Found{}, err
	}
	return found, r.err()
}

// summarize fits an error with a line for each problem into a notice.
func summarize(problem error) string {
	lines := strings.Split(problem.Error(), "\n")
	var shown []string
	for _, line := range lines[:min(len(lines), maxProblems)] {
		shown = append(shown, chat.Clip(line, maxProblemText))
	}
	if len(lines) > maxProblems {
		shown = append(shown, fmt.Sprintf("and %d more", len(lines)-maxProblems))
	}
	return strings.Join(shown, "\n")
}

// ownersKeys are those of an agent's keys that a repository might ask for, and that would widen what the agent can do.
var ownersKeys = []string{"network", "credentials", "secrets", "mounts", "repos", "mcp", "policy"}

func readOwnFile(r *reader, text, dir string) (found recipe.Found, err error) {
	root, err := r.parse(text)
	if err != nil {
		return found, err
	}
	room := MaxRecipeFile
	if line := lineOfOverflow(root.node, &room); line != 0 {
		return found, fmt.Errorf("%s:%d: with its aliases written out, the file is over 64 KiB", r.file, line)
	}
	known := recipeKeys(&found.Recipe, dir)
	for _, m := range root.members() {
		if slices.Contains(ownersKeys, m.name) {
			m.fail("only the owner can set that, in Parley's own configuration; remove it")
			continue
		}
		m.field(known)
	}
	return found, nil
}

// lineOfOverflow takes a node's size from room, with its aliases written out. It gives the line on which the room runs
// out, or 0.
func lineOfOverflow(n *yaml.Node, room *int) int {
	*room -= max(len(n.Value), 1)
	if *room < 0 {
		return n.Line
	}
	if n.Kind == yaml.AliasNode && lineOfOverflow(n.Alias, room) != 0 {
		return n.Line
	}
	for _, inner := range n.Content {
		if line := lineOfOverflow(inner, room); line != 0 {
			return line
		}
	}
	return 0
}
