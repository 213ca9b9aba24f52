package tool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"parley/internal/domain/policy"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/files"
)

var attach = define(definition{
	Name:        "attach",
	Description: "Attach a file from your working tree to your answer, so that people can open it. Up to 25 MB.",
	Schema: `{"type":"object","required":["path"],"properties":{
		"path":{"type":"string","x-parley-mark":"path","description":"The file's path in the working tree."}}}`,
	Usual: policy.Allow,
	// The file goes wherever the answer goes.
	StaysInside: true,
}, runAttach)

type attachArguments struct {
	Path string `json:"path"`
}

// maxAttached is how many files go with one answer.
const maxAttached = 10

func runAttach(ctx context.Context, c call, a attachArguments) (string, error) {
	if c.attached.Add(1) > maxAttached {
		return "", fmt.Errorf("an answer takes %d files; pack them into an archive", maxAttached)
	}
	err := attachFile(ctx, c, a.Path)
	if err == nil {
		return "Attached. It follows your answer.", nil
	}
	c.attached.Add(-1)
	if _, forAgent := errors.AsType[files.Refusal](err); forAgent {
		return "", err
	}
	return "", c.Approvals.Conceal("the file could not be stored", err)
}

func attachFile(ctx context.Context, c call, path string) error {
	file, err := c.Workspace.OpenFile(ctx, path)
	if err != nil {
		return files.Refusal("there is no such file in the working tree; copy it there first")
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return files.Refusal("that is not a plain file; pack a folder into an archive")
	case info.Size() == 0:
		return files.Refusal("the file is empty")
	}
	content, err := masked(file, c.TurnMasker())
	if err != nil {
		return err
	}
	return c.Spec.Audience.Attach(ctx, path, strings.NewReader(content))
}

// masked reads a file with its secrets hidden. Only text can be changed without damage.
func masked(file io.Reader, masker *secret.Masker) (string, error) {
	data, err := io.ReadAll(io.LimitReader(file, files.MaxSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > files.MaxSize {
		return "", files.ErrTooBig
	}
	content := string(data)
	hidden := masker.Mask(content)
	isText := utf8.ValidString(content) && !strings.ContainsRune(content, 0)
	if hidden != content && !isText {
		return "", files.Refusal("the file holds a secret, which can be masked only in a text file")
	}
	return hidden, nil
}
