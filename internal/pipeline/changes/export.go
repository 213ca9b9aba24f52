package changes

import (
	"archive/tar"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"

	"parley/internal/domain/diff"
	"parley/internal/workspace/sandbox"
)

//go:embed export.sh
var exportScript string

const (
	packFolder = ".parley/export"
	// MaxExported bounds an export's repositories, and maxExportLines the lines that describe them.
	MaxExported    = 200
	maxExportLines = 20_000
	maxExportLine  = 4096
)

// ErrTooManyRepositories means that a tree is past MaxExported.
var ErrTooManyRepositories = fmt.Errorf("the working tree has over %d repositories", MaxExported)

// Export is a working tree that has been packed. It is good for as long as its box is open.
type Export struct {
	// Clones has each repository before those inside it.
	Clones []diff.Clone
	box    sandbox.Box
	packs  []string
}

// Pack packs the commits and the uncommitted work in a box, whose files it changes.
func Pack(ctx context.Context, box sandbox.Box) (*Export, error) {
	e := &Export{box: box}
	var lines int
	err := run(ctx, box, exportScript, []string{"export", packFolder}, func(line string) {
		lines++
		if lines <= maxExportLines && len(line) <= maxExportLine {
			e.add(line)
		}
	})
	if err != nil {
		return nil, err
	}
	if len(e.Clones) > MaxExported || lines > maxExportLines {
		return nil, ErrTooManyRepositories
	}
	return e, nil
}

func (e *Export) add(line string) {
	key, value, _ := strings.Cut(line, " ")
	if key == "dir" {
		e.Clones = append(e.Clones, diff.Clone{Dir: unescape(value), Plain: true})
		e.packs = append(e.packs, path.Join(packFolder, value+".pack"))
	}
	if len(e.Clones) == 0 {
		return
	}
	c := &e.Clones[len(e.Clones)-1]
	switch key {
	case "tree":
		c.Tree = value
	case "head":
		c.Head, c.Plain = value, false
	case "branch":
		c.Branch = value
	case "origin":
		c.Origin = value
	case "shallow":
		c.Shallow = append(c.Shallow, value)
	}
}

// Write writes a tar archive that has, for each repository, N.json with its diff.Clone and then N.pack.
func (e *Export) Write(ctx context.Context, to io.Writer) error {
	archive := tar.NewWriter(to)
	for i := range e.Clones {
		if err := e.writeClone(ctx, archive, i); err != nil {
			return err
		}
	}
	// A reader cannot tell an archive that is cut between two files from a whole one.
	if err := archive.WriteHeader(&tar.Header{Name: diff.EndOfClones, Mode: 0o600}); err != nil {
		return err
	}
	return archive.Close()
}

func (e *Export) writeClone(ctx context.Context, archive *tar.Writer, i int) error {
	about, _ := json.Marshal(e.Clones[i]) // it holds only strings
	header := tar.Header{Name: fmt.Sprint(i, ".json"), Mode: 0o600, Size: int64(len(about))}
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	if _, err := archive.Write(about); err != nil {
		return err
	}
	pack, err := e.box.OpenFile(ctx, sandbox.Home, e.packs[i])
	if err != nil {
		return err
	}
	defer pack.Close()
	info, err := pack.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: fmt.Sprint(i, ".pack"), Mode: 0o600, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, pack)
	return err
}
