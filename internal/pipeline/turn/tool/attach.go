package tool

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/domain/policy"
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
	return c.Spec.Audience.Attach(ctx, path, file)
}
