package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Patch is the set as `git apply` takes it. Git refuses a patch that has a binary file, or one that is left out.
func (s Set) Patch() string {
	var text strings.Builder
	for _, f := range s.Files {
		text.WriteString(f.Patch())
	}
	return text.String()
}

// Patch is the file's part of a patch.
func (f File) Patch() string {
	var text strings.Builder
	before, after := Quote("a/"+cmp.Or(f.From, f.Path)), Quote("b/"+f.Path)
	fmt.Fprintf(&text, "diff --git %s %s\n", before, after)
	switch {
	case f.Status == Added:
		fmt.Fprintf(&text, "new file mode %s\n", f.NewMode)
		before = "/dev/null"
	case f.Status == Deleted:
		fmt.Fprintf(&text, "deleted file mode %s\n", f.OldMode)
		after = "/dev/null"
	case f.OldMode != f.NewMode:
		fmt.Fprintf(&text, "old mode %s\nnew mode %s\n", f.OldMode, f.NewMode)
	}
	if f.Status == Renamed {
		fmt.Fprintf(&text, "rename from %s\nrename to %s\n", Quote(f.From), Quote(f.Path))
	}
	switch {
	case f.Binary:
		fmt.Fprintf(&text, "Binary files %s and %s differ\n", before, after)
	case f.LeftOut:
		fmt.Fprintf(&text, "Files %s and %s differ\n", before, after)
	case f.Hunks != "":
		fmt.Fprintf(&text, "--- %s\n+++ %s\n%s", ended(before), ended(after), f.Hunks)
	}
	return text.String()
}

// ended marks the end of a name that has a space, as git does.
func ended(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

// Quote spells a path as git does: in quotes and with escapes, if it has more than plain ASCII.
func Quote(path string) string {
	var text strings.Builder
	for _, char := range []byte(path) {
		switch {
		case char == '"', char == '\\':
			text.Write([]byte{'\\', char})
		case char < ' ', char > '~':
			fmt.Fprintf(&text, `\%03o`, char)
		default:
			text.WriteByte(char)
		}
	}
	if text.Len() == len(path) {
		return path
	}
	return `"` + text.String() + `"`
}

// Shown spells a path for people: as it is, unless it has a character that would not show as itself.
func Shown(path string) string {
	if quoted := strconv.Quote(path); len(quoted) != len(path)+2 {
		return quoted
	}
	return path
}

// Incomplete reports whether the patch lacks a file, or a file's content.
func (s Set) Incomplete() bool {
	return s.Cut || slices.ContainsFunc(s.Files, func(f File) bool { return f.Binary || f.LeftOut || f.Masked })
}
