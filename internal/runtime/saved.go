package runtime

import (
	"context"
	"io"
	"regexp"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/workspace/sandbox"
)

// savedNotice opens an output of which a program gives only one end. Claude Code and OpenCode word it alike.
var savedNotice = regexp.MustCompile(`^(?s:.{0,100})Full output saved to: (\S+/tool-(?:results|output)/[\w.-]+)\n`)

// SavedOutput gives the start and the end of an output that a program has cut and saved whole in its home folder. Any
// other output, and one whose file cannot be read, is returned as it is.
func SavedOutput(box sandbox.Box, output string) string {
	notice := savedNotice.FindStringSubmatch(output)
	if notice == nil {
		return output
	}
	name, inHome := strings.CutPrefix(notice[1], box.Inside().Home+"/")
	if !inHome {
		return output
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	file, err := box.OpenFile(ctx, sandbox.Home, name)
	if err != nil {
		return output
	}
	defer file.Close()
	info, err := file.Stat()
	content, seeks := file.(io.ReaderAt)
	if err != nil || !seeks {
		return output
	}
	part := func(from, size int64) string {
		text, _ := io.ReadAll(io.NewSectionReader(content, from, size)) // a part is better than none
		return strings.ToValidUTF8(string(text), "\ufffd")
	}
	if info.Size() <= maxHeld {
		return part(0, maxHeld)
	}
	return part(0, maxHeld/2) + chat.Gap + part(info.Size()-maxHeld/2, maxHeld/2)
}
