// Package changes works out what a conversation has changed in its working tree, and stores that with each turn.
//
// Git runs only in a sandbox, and what it prints is as hostile as the tree.
package changes

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strconv"
	"strings"

	"parley/internal/domain/diff"
	"parley/internal/lib/secret"
	"parley/internal/workspace/sandbox"
)

var (
	//go:embed tree.sh
	treeScript string
	//go:embed compare.sh
	compareScript string
)

const (
	// maxEdits bounds a repository's uncommitted files that are read, and maxEditBytes their size together.
	maxEdits     = 10_000
	maxEditBytes = 64 << 20
	// maxFile is the size past which a file counts as binary.
	maxFile = 2 << 20
)

// Found is what a look at a working tree gives.
type Found struct {
	// Whole is against where the conversation began, and Turn against the look before.
	Whole, Turn diff.Set
}

// Compare looks at the working tree in a box. ownBranch is the conversation's.
func Compare(ctx context.Context, box sandbox.Box, ownBranch string, masker *secret.Masker) (Found, error) {
	var whole, turn diff.Parser
	var into *diff.Parser
	var dir string
	var cut bool
	args := []string{"compare", ownBranch, strconv.Itoa(maxEdits), strconv.Itoa(maxFile), strconv.Itoa(maxEditBytes)}
	err := run(ctx, box, compareScript, args, func(line string) {
		if name, ok := strings.CutPrefix(line, "parley whole "); ok {
			into, dir = &whole, unescape(name)
		} else if strings.HasPrefix(line, "parley turn ") {
			into = &turn
		} else if line == "parley cut" {
			cut = true
		} else if into != nil {
			into.Add(dir, line)
		}
	})
	if err != nil {
		return Found{}, err
	}
	masker = masker.WithLines()
	found := Found{Whole: mask(whole.Set(), masker), Turn: mask(turn.Set(), masker)}
	found.Whole.Cut = found.Whole.Cut || cut
	found.Turn.Cut = found.Turn.Cut || cut
	return found, nil
}

// unescape reads a folder as tree.sh spells it.
func unescape(name string) string {
	dir, _ := url.PathUnescape(name) // a name that is malformed becomes the top
	return path.Clean(dir)
}

// run gives take each line that a script prints. args begin with the script's name.
func run(ctx context.Context, box sandbox.Box, script string, args []string, take func(line string)) error {
	args = append([]string{"-c", treeScript + script}, args...)
	p, err := box.Start(ctx, sandbox.Command{Program: "/bin/bash", Inside: true, Args: args})
	if err != nil {
		return err
	}
	defer p.Kill()
	defer context.AfterFunc(ctx, p.Kill)()
	p.Stdin().Close()
	if err := eachLine(p.Stdout(), take); err != nil {
		return err
	}
	if err := p.Wait(); err != nil {
		return fmt.Errorf("read the working tree: %w", err)
	}
	return ctx.Err()
}

// eachLine keeps carriage returns, and cuts a line that is longer than any that a Set keeps.
func eachLine(from io.Reader, take func(line string)) error {
	lines := bufio.NewReaderSize(from, diff.MaxFileHunks+1)
	var begun bool
	for {
		piece, err := lines.ReadSlice('\n')
		if !begun && len(piece) > 0 {
			take(strings.TrimSuffix(string(piece), "\n"))
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		begun = errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !begun {
			return err
		}
	}
}

func mask(set diff.Set, masker *secret.Masker) diff.Set {
	for i := range set.Files {
		f := &set.Files[i]
		hide := func(text string) string {
			masked := masker.MaskInput(text)
			f.Masked = f.Masked || masked != text
			return masked
		}
		f.Path = hide(f.Path)
		f.From = hide(f.From)
		var hunks strings.Builder
		for line := range strings.Lines(f.Hunks) {
			if line[0] == byte(diff.Heading) {
				line = withoutCutWords(line)
			}
			// A key may begin with the character that marks the line.
			hunks.WriteByte(line[0])
			hunks.WriteString(hide(line[1:]))
		}
		f.Hunks = hunks.String()
	}
	return set
}

// withoutCutWords drops the line that a hunk's heading quotes if git has cut it, since part of a secret is not masked.
func withoutCutWords(heading string) string {
	const cutAt = 76
	numbers, quoted, _ := strings.Cut(heading, " @@ ")
	if len(quoted) < cutAt {
		return heading
	}
	return numbers + " @@\n"
}
