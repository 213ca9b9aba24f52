package repolist

import (
	"fmt"
	"slices"
	"strings"
)

// Folder chooses a repository's folder in the working tree: its name, or if that is taken, OWNER-NAME, with a number
// if need be. It is never a hidden one, since runtimes read their settings from folders such as .claude.
func Folder(url string, taken []string) string {
	at, _ := locate(url)
	name, owner := "repository", "the"
	if n := len(at.path); n > 1 {
		name, owner = at.path[n-1], strings.TrimLeft(at.path[n-2], ".~")
	} else if n == 1 {
		name = at.path[0]
	}
	if !strings.HasPrefix(name, ".") && !Overlaps(name, taken) {
		return name
	}
	dir := owner + "-" + name
	for n := 2; Overlaps(dir, taken); n++ {
		dir = fmt.Sprintf("%s-%s-%d", owner, name, n)
	}
	return dir
}

// Overlaps reports whether a folder is one of some others, or holds one, or is inside one.
func Overlaps(dir string, others []string) bool {
	top, _, _ := strings.Cut(dir, "/")
	return slices.ContainsFunc(others, func(other string) bool {
		otherTop, _, _ := strings.Cut(other, "/")
		return strings.EqualFold(top, otherTop)
	})
}
