package diff

import (
	"path"
	"strconv"
	"strings"
)

// The limits of a Set.
const (
	MaxFiles = 3000
	// MaxFileHunks bounds one file's hunks, and MaxHunks those of all the files.
	MaxFileHunks = 512 << 10
	MaxHunks     = 4 << 20
	maxPath      = 4096
)

// Parser reads git's patches into a Set, line by line. What it keeps is bounded, whatever it is given.
type Parser struct {
	set Set
	// file is nil outside a file that is kept.
	file    *File
	inHunks bool
	hunks   strings.Builder
	// kept is the size of the earlier files' hunks.
	kept int
}

// Add takes a line, without its line break, of the patch of the repository in dir.
func (p *Parser) Add(dir, line string) {
	if names, ok := strings.CutPrefix(line, "diff --git "); ok {
		p.endFile()
		if len(p.set.Files) == MaxFiles {
			p.set.Cut = true
			return
		}
		// The line reads "a/NAME b/NAME". A rename's names differ, and come again on lines of their own.
		name := strings.TrimPrefix(Unquote(names[:len(names)/2]), "a/")
		p.file = &File{Path: within(dir, name), Status: Modified}
		return
	}
	if p.file == nil || line == "" {
		return
	}
	p.inHunks = p.inHunks || strings.HasPrefix(line, "@@ ")
	if !p.inHunks {
		p.file.addHeader(dir, line)
		return
	}
	p.file.count(line)
	size := p.hunks.Len() + len(line) + 1
	p.file.LeftOut = p.file.LeftOut || size > MaxFileHunks || p.kept+size > MaxHunks
	if !p.file.LeftOut {
		p.hunks.WriteString(line)
		p.hunks.WriteByte('\n')
	}
}

func (f *File) addHeader(dir, line string) {
	lastWord := line[strings.LastIndexByte(line, ' ')+1:]
	var mode string
	if len(lastWord) == len(Link) && strings.Trim(lastWord, "01234567") == "" {
		mode = strings.Clone(lastWord)
	}
	switch {
	case strings.HasPrefix(line, "new file mode "):
		f.Status, f.NewMode = Added, mode
	case strings.HasPrefix(line, "deleted file mode "):
		f.Status, f.OldMode = Deleted, mode
	case strings.HasPrefix(line, "old mode "):
		f.OldMode = mode
	case strings.HasPrefix(line, "new mode "):
		f.NewMode = mode
	case strings.HasPrefix(line, "index ") && mode != "":
		f.OldMode, f.NewMode = mode, mode
	case strings.HasPrefix(line, "rename from "):
		f.Status, f.From = Renamed, within(dir, Unquote(strings.TrimPrefix(line, "rename from ")))
	case strings.HasPrefix(line, "rename to "):
		f.Path = within(dir, Unquote(strings.TrimPrefix(line, "rename to ")))
	case strings.HasPrefix(line, "Binary files "):
		f.Binary = true
	}
}

func (p *Parser) endFile() {
	if p.file != nil {
		if !p.file.LeftOut {
			p.file.Hunks = p.hunks.String()
		}
		p.kept += len(p.file.Hunks)
		p.set.Files = append(p.set.Files, *p.file)
	}
	p.file = nil
	p.inHunks = false
	p.hunks.Reset()
}

// Set returns all that has been read.
func (p *Parser) Set() Set {
	p.endFile()
	return p.set
}

// Unquote undoes git's quoting of an unusual name, whose escapes are Go's too.
func Unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

func within(dir, name string) string {
	joined := path.Join(dir, name)
	return strings.Clone(joined[:min(len(joined), maxPath)])
}
