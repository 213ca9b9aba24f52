package githubtest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	st "parley/test/surfacetest"
)

// file is one file of a diff. status is added, removed or modified, and patch is empty for a binary file.
type file struct{ path, status, patch string }

// maxPatch is the size past which GitHub lists a file without its patch.
const maxPatch = 1 << 20

func (f file) json() json.RawMessage {
	added, removed := strings.Count(f.patch, "\n+"), strings.Count(f.patch, "\n-")
	entry := st.JSON(`{"filename":%s,"status":%s,"additions":%s,"deletions":%s,"changes":%s}`,
		f.path, f.status, added, removed, added+removed)
	if f.patch == "" || len(f.patch) > maxPatch {
		return entry
	}
	return joined(entry, st.JSON(`{"patch":%s}`, f.patch))
}

// row is a line of a patch. old or fresh is 0 if the line is not on that side, and both are for a hunk's header.
type row struct {
	old, fresh int
	// header is the index of the row that begins the hunk.
	header int
	text   string
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)\S* \+(\d+)`)

func (f file) rows() (all []row) {
	var old, fresh, header int
	for i, text := range strings.Split(f.patch, "\n") {
		r := row{text: text}
		if m := hunkHeader.FindStringSubmatch(text); m != nil {
			old, _ = strconv.Atoi(m[1])
			fresh, _ = strconv.Atoi(m[2])
			header = i
		}
		if strings.HasPrefix(text, " ") || strings.HasPrefix(text, "-") {
			r.old = old
			old++
		}
		if strings.HasPrefix(text, " ") || strings.HasPrefix(text, "+") {
			r.fresh = fresh
			fresh++
		}
		r.header = header
		all = append(all, r)
	}
	return all
}

// rowOf is the index of a line's row, or -1 if the patch does not show the line.
func rowOf(rows []row, line int, old bool) int {
	return slices.IndexFunc(rows, func(r row) bool {
		return line > 0 && (old && r.old == line || !old && r.fresh == line)
	})
}

// moved gives a line's number after the patch, or 0 if the patch changes the line.
func (f file) moved(line int) int {
	shift := 0
	passed := 0
	for _, r := range f.rows() {
		if r.old == line {
			return r.fresh
		}
		passed = max(passed, r.old)
		switch {
		case passed > line:
		case r.old > 0 && r.fresh == 0:
			shift--
		case r.old == 0 && r.fresh > 0:
			shift++
		}
	}
	return line + shift
}

func fileAt(diff []file, path string) (_ file, found bool) {
	if i := slices.IndexFunc(diff, func(f file) bool { return f.path == path }); i >= 0 {
		return diff[i], true
	}
	return file{}, false
}
