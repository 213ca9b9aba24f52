package helper

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parley/internal/workspace/pod/link"
)

// guarded are the mounts in which a program may write only to its box's own folders.
var guarded = []string{link.Own, link.Memory, "/proc", "/sys"}

// volumes lists the other folders that are mounted, since the template's may be anywhere. The image's own folders are
// not among them. Only Landlock keeps those read-only in an image that has a base.
func volumes() (folders []string, _ error) {
	table, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return nil, err
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 1 && fields[1] != "/" {
			folders = append(folders, unguarded(unescape.Replace(fields[1]))...)
		}
	}
	return folders, nil
}

// unguarded lists the folders that hold all that is at a path, except for what is guarded.
func unguarded(path string) (folders []string) {
	isWithin := func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }
	if info, err := os.Lstat(path); err != nil || !info.IsDir() || slices.ContainsFunc(guarded, isWithin) {
		return nil
	}
	holds := func(folder string) bool { return strings.HasPrefix(folder, path+"/") }
	if !slices.ContainsFunc(guarded, holds) {
		return []string{path}
	}
	entries, _ := os.ReadDir(path) // what cannot be listed is left out
	for _, entry := range entries {
		folders = append(folders, unguarded(filepath.Join(path, entry.Name()))...)
	}
	return folders
}
