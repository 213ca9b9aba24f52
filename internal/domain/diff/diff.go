// Package diff holds changes to files, and reads and writes them as git's patches.
package diff

import (
	"cmp"
	"fmt"
)

// Status is what became of a file.
type Status string

// A renamed file may have been edited too.
const (
	Added    Status = "added"
	Deleted  Status = "deleted"
	Modified Status = "modified"
	Renamed  Status = "renamed"
)

// Git's modes for what is no plain file.
const (
	Program   = "100755"
	Link      = "120000"
	Submodule = "160000"
)

// File is the change to one file. It is stored, so its fields keep their names.
type File struct {
	Path    string `json:"path" doc:"From the top of the working tree."`
	From    string `json:"from,omitempty" doc:"The path before a rename."`
	Status  Status `json:"status" enum:"added,deleted,modified,renamed"`
	OldMode string `json:"old_mode,omitempty" doc:"Git's mode, such as 100644, or 120000 for a symbolic link."`
	NewMode string `json:"new_mode,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty" doc:"The file is no text, or is too large to compare."`
	LeftOut bool   `json:"left_out,omitempty" doc:"The hunks are left out, since they are past a limit."`
	Masked  bool   `json:"masked,omitempty" doc:"A secret is masked, so the patch does not make the same file."`
	Hunks   string `json:"hunks,omitempty" doc:"As in a unified diff."`
}

// Set is the changes to a working tree.
type Set struct {
	Files []File `json:"files"`
	Cut   bool   `json:"cut,omitempty" doc:"More files have changed than are listed."`
}

// Stat counts changes.
type Stat struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

// Stat counts the files that are listed, and their lines.
func (s Set) Stat() Stat {
	stat := Stat{Files: len(s.Files)}
	for _, f := range s.Files {
		stat.Added += f.Added
		stat.Removed += f.Removed
	}
	return stat
}

// String reads "3 files, +41 −7".
func (s Stat) String() string {
	noun := "files"
	if s.Files == 1 {
		noun = "file"
	}
	return fmt.Sprintf("%d %s, +%d −%d", s.Files, noun, s.Added, s.Removed)
}

func (f *File) count(line string) {
	switch line[0] {
	case '+':
		f.Added++
	case '-':
		f.Removed++
	}
}

// Notes says what the lines do not show.
func (f File) Notes() (notes []string) {
	switch mode := cmp.Or(f.NewMode, f.OldMode); {
	case mode == Link:
		notes = append(notes, "symbolic link")
	case mode == Submodule:
		notes = append(notes, "submodule")
	case f.NewMode == Program && f.OldMode != Program:
		notes = append(notes, "executable")
	case f.OldMode == Program && f.NewMode != Program && f.Status != Deleted:
		notes = append(notes, "no longer executable")
	}
	if f.Binary {
		notes = append(notes, "binary or large")
	}
	if f.Masked {
		notes = append(notes, "a secret is masked")
	}
	return notes
}
