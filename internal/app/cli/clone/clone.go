// Package clone turns the archive of a conversation's working tree into repositories on this machine.
//
// The archive comes from a sandbox, so it is hostile. It has no settings and no hooks, and git checks each path in it.
package clone

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"parley/internal/domain/diff"
)

const maxDescription = 4 << 20

// Check fails unless git is installed, and dir is missing or empty.
func Check(dir string) error {
	if _, err := exec.LookPath("git"); err != nil {
		return errors.New("a checkout needs git, which is not on PATH")
	}
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty", dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Unpack fills a folder that is missing or empty. After a failure it is as it was.
func Unpack(ctx context.Context, archive io.Reader, dir string) ([]diff.Clone, error) {
	if err := Check(dir); err != nil {
		return nil, err
	}
	_, missing := os.Stat(dir)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	made, err := unpack(ctx, tar.NewReader(archive), dir)
	if err == nil {
		return made, nil
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		os.RemoveAll(filepath.Join(dir, entry.Name()))
	}
	if missing != nil {
		os.Remove(dir)
	}
	return nil, err
}

func unpack(ctx context.Context, archive *tar.Reader, top string) (made []diff.Clone, _ error) {
	cutShort := func(err error) error { return fmt.Errorf("the download is cut short, or is not Parley's: %w", err) }
	for {
		header, err := archive.Next()
		if err != nil {
			return nil, cutShort(err)
		}
		if header.Name == diff.EndOfClones {
			return made, nil
		}
		var c diff.Clone
		if err := json.NewDecoder(io.LimitReader(archive, maxDescription)).Decode(&c); err != nil {
			return nil, cutShort(err)
		}
		if _, err := archive.Next(); err != nil {
			return nil, cutShort(err)
		}
		if err := makeClone(ctx, c, archive, top); err != nil {
			return nil, fmt.Errorf("check out %s: %w", diff.Shown(c.Dir), err)
		}
		made = append(made, c)
	}
}

func makeClone(ctx context.Context, c diff.Clone, pack io.Reader, top string) error {
	if err := checkNames(c); err != nil {
		return err
	}
	dir, err := makeFolder(top, c.Dir)
	if err != nil {
		return err
	}
	if err := git(ctx, dir, nil, "init", "--quiet"); err != nil {
		return err
	}
	if len(c.Shallow) > 0 {
		ends := []byte(strings.Join(c.Shallow, "\n") + "\n")
		if err := os.WriteFile(filepath.Join(dir, ".git", "shallow"), ends, 0o666); err != nil {
			return err
		}
	}
	if err := git(ctx, dir, pack, "index-pack", "--stdin"); err != nil {
		return err
	}
	for _, args := range steps(c) {
		if err := git(ctx, dir, nil, args...); err != nil {
			return err
		}
	}
	if !c.Plain {
		return nil
	}
	if err := os.RemoveAll(filepath.Join(dir, ".git")); err != nil {
		return err
	}
	return renameHeads(dir)
}

// renameHeads keeps loose files from passing for a bare repository, whose settings the person's git would obey. Git
// takes no folder for one unless it has a HEAD.
func renameHeads(dir string) error {
	head := filepath.Join(dir, "HEAD")
	if info, err := os.Lstat(head); err == nil && !info.IsDir() {
		name := "_HEAD"
		for exists(filepath.Join(dir, name)) {
			name = "_" + name
		}
		if err := os.Rename(head, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if err := renameHeads(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// steps are the git commands that follow the pack. They leave what was uncommitted unstaged.
func steps(c diff.Clone) (all [][]string) {
	add := func(args ...string) { all = append(all, args) }
	add("read-tree", "--reset", "-u", c.Tree)
	if c.Branch != "" {
		add("symbolic-ref", "HEAD", "refs/heads/"+c.Branch)
	}
	switch {
	case c.Head == "":
		add("read-tree", "--empty")
	case c.Branch == "":
		add("update-ref", "--no-deref", "HEAD", c.Head)
		add("reset", "--quiet")
	default:
		add("update-ref", "HEAD", c.Head)
		add("reset", "--quiet")
	}
	if c.Origin != "" {
		add("remote", "add", "--", "origin", c.Origin)
	}
	if c.Origin != "" && c.Branch != "" {
		add("config", "branch."+c.Branch+".remote", "origin")
		add("config", "branch."+c.Branch+".merge", "refs/heads/"+c.Branch)
	}
	return all
}

func checkNames(c diff.Clone) error {
	ids := append([]string{c.Tree}, c.Shallow...)
	if c.Head != "" {
		ids = append(ids, c.Head)
	}
	if slices.ContainsFunc(ids, func(id string) bool { return !diff.IsObjectID(id) }) {
		return errors.New("an object's id is malformed")
	}
	// An address such as "ext::COMMAND" names a program to run.
	if transport, _, found := strings.Cut(c.Origin, "::"); found && !strings.Contains(transport, "/") {
		return errors.New("its origin is no plain address")
	}
	return nil
}

// makeFolder makes an empty folder for a repository. An outer repository may have put a link on the way there, and
// a file system may have other names for .git, so each folder on the way is checked as it is.
func makeFolder(top, name string) (string, error) {
	local, err := filepath.Localize(name)
	if err != nil {
		return "", errors.New("that is no folder in the working tree")
	}
	dir := top
	for part := range strings.SplitSeq(local, string(filepath.Separator)) {
		if part == "." {
			continue
		}
		reserved := filepath.Join(dir, ".git")
		dir = filepath.Join(dir, part)
		if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		info, err := os.Lstat(dir)
		if err != nil {
			return "", err
		}
		gitInfo, _ := os.Lstat(reserved)
		if !info.IsDir() || os.SameFile(info, gitInfo) {
			return "", errors.New("a link, a file or a repository's own folder is in the way")
		}
	}
	return dir, Check(dir)
}

func git(ctx context.Context, dir string, input io.Reader, args ...string) error {
	// A hooks path in the person's own settings may lead into the checkout.
	settings := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "submodule.recurse=false"}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	cmd.Dir = dir
	cmd.Stdin = input
	// Large files stay pointers, since their store may want a sign-in.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), namesARepository), "GIT_LFS_SKIP_SMUDGE=1")
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s: %w: %.2000s", args[0], err, bytes.TrimSpace(said))
	}
	return nil
}

// namesARepository is true of the variables that would send git to another repository, as they do within a hook.
func namesARepository(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE",
	}, name)
}
