package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// upload sends the files that --file names, and returns their ids. It sends none unless it can read them all.
func upload(cmd *cobra.Command, c *client.Client, paths []string) (ids []string, _ error) {
	if len(paths) > resource.MaxFiles {
		return nil, fmt.Errorf("that is %d files, and the limit is %d", len(paths), resource.MaxFiles)
	}
	var contents [][]byte
	for _, path := range paths {
		content, err := readAttachment(cmd, path)
		if err != nil {
			return nil, err
		}
		contents = append(contents, content)
	}
	for i, path := range paths {
		name := filepath.Base(path)
		if path == "-" {
			name = "stdin"
		}
		sent, err := c.Upload(cmd.Context(), name, contents[i])
		if err != nil {
			return nil, fmt.Errorf("send %s: %w", name, err)
		}
		ids = append(ids, sent.ID)
	}
	return ids, nil
}

func readAttachment(cmd *cobra.Command, path string) ([]byte, error) {
	from := cmd.InOrStdin()
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		from = f
	}
	content, err := readPiped(from, resource.MaxFileSize).wait(cmd.Context())
	if len(content) > resource.MaxFileSize {
		return nil, fmt.Errorf("--file %s is over %d MiB", path, resource.MaxFileSize>>20)
	}
	return content, err
}

// saveAttachments puts an answer's files in a folder, and returns the paths of those that it could.
func saveAttachments(ctx context.Context, c *client.Client, a resource.Answer, dir string) (paths []string, _ error) {
	var failures []error
	for _, f := range a.Files {
		path, err := saveAttachment(ctx, c, a.Conversation, f, dir)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s was not saved: %w", f.Name, err))
			continue
		}
		paths = append(paths, path)
	}
	return paths, errors.Join(failures...)
}

func saveAttachment(
	ctx context.Context, c *client.Client, id chat.ConversationID, f event.Attached, dir string,
) (string, error) {
	content, err := c.Attachment(ctx, id, f)
	if err != nil {
		return "", err
	}
	return saveNew(dir, f.Name, content)
}

// maxNamesakes bounds the search for a name that is free.
const maxNamesakes = 1000

// saveNew writes a file in a folder, under its name or else "NAME (2).EXT". It replaces nothing, and follows no link.
func saveNew(dir, name string, content []byte) (path string, _ error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	name = portableName(name)
	extension := filepath.Ext(name)
	path = filepath.Join(dir, name)
	for n := 2; n <= maxNamesakes; n++ {
		// Windows gives another error than ErrExist for a folder, and follows a link that leads nowhere.
		if _, err := os.Lstat(path); err != nil {
			return path, writeNew(path, content)
		}
		path = filepath.Join(dir, fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(name, extension), n, extension))
	}
	return "", fmt.Errorf("%s has too many files of that name", dir)
}

func writeNew(path string, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, writeErr := f.Write(content)
	if err := errors.Join(writeErr, f.Close()); err != nil {
		os.Remove(path)
		return err
	}
	return nil
}

var (
	// notInName has what parts a path, or is refused in a name, on any system.
	notInName  = regexp.MustCompile(`[/\\:*?"<>|\p{Cc}\p{Cf}]`)
	deviceName = regexp.MustCompile(`(?i)^(con|conin\$|conout\$|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *(\.|$)`)
)

// portableName makes any name that of a plain file on every system. It is never hidden, since programs obey files
// such as .envrc.
func portableName(name string) string {
	name = notInName.ReplaceAllString(strings.ToValidUTF8(name, "_"), "_")
	name = strings.TrimRight(name, ". ")
	if name == "" || name[0] == '.' || name[0] == '-' || deviceName.MatchString(name) {
		return "_" + name
	}
	return name
}
