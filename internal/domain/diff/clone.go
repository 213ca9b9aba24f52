package diff

import "strings"

// Clone describes one repository of a working tree that is taken elsewhere. Its objects travel beside it, in a pack.
type Clone struct {
	// Dir is its folder in the working tree, with slashes.
	Dir string `json:"dir"`
	// Tree is the id of git's tree of the files, with what is uncommitted.
	Tree string `json:"tree"`
	// Plain is set for a folder that is no repository, and so has only a Tree.
	Plain bool `json:"plain,omitempty"`
	// Head is empty before the first commit, and Branch if Head is detached.
	Head   string `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	Origin string `json:"origin,omitempty"`
	// Shallow has the commits at which the history is cut off.
	Shallow []string `json:"shallow,omitempty"`
}

// EndOfClones names the empty file that ends an archive of clones.
const EndOfClones = "end"

// IsObjectID reports whether a text is the full id of one of git's objects.
func IsObjectID(text string) bool {
	return len(text) == 40 && strings.Trim(text, "0123456789abcdef") == ""
}
