// Package skill reads skills: folders with a SKILL.md that tells an agent how to do one thing.
// They are given to the agent in its prompt and as files, so they work alike on every runtime.
package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/lib/textfile"
)

const (
	file           = "SKILL.md"
	maxText        = 64 << 10
	maxFolder      = 20 << 20
	maxDescription = 400
)

// Skill is one such folder.
type Skill struct {
	Name, Description string
	// Text is SKILL.md without its front matter.
	Text string
	Dir  string
}

// Read takes a skill's folder, or a folder of those.
func Read(dir string) (all []Skill, err error) {
	dirs := []string{dir}
	if _, err := os.Stat(filepath.Join(dir, file)); err != nil {
		found, _ := fs.Glob(os.DirFS(dir), "*/"+file)
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no %s, and no folder in it has; give a skill's folder", dir, file)
		}
		dirs = nil
		for _, path := range found {
			dirs = append(dirs, filepath.Join(dir, filepath.Dir(path)))
		}
	}
	for _, dir := range dirs {
		s, err := read(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(dir, file), err)
		}
		all = append(all, s)
	}
	return all, nil
}

var (
	frontMatter     = regexp.MustCompile(`(?s)\A\s*(---[ \t]*\n.*?\n)---[ \t]*(?:\n|\z)`)
	openFrontMatter = regexp.MustCompile(`\A\s*---\s*\n(?:name|description):`)
	validName       = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
)

func read(dir string) (Skill, error) {
	if info, err := os.Stat(filepath.Join(dir, file)); err == nil && info.Size() > maxText {
		return Skill{}, errors.New("it is over 64 KiB; move some of it to other files in its folder")
	}
	data, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil {
		return Skill{}, err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return Skill{}, err
	}
	head, text, err := splitFrontMatter(text)
	if err != nil {
		return Skill{}, err
	}
	s := Skill{
		Name: strings.ToLower(cmp.Or(head.Name, filepath.Base(dir))), Text: strings.TrimSpace(text), Dir: dir,
		Description: chat.Clip(strings.Join(strings.Fields(head.Description), " "), maxDescription),
	}
	if s.Text == "" && s.Description == "" {
		return s, errors.New("it is empty; write what the agent is to do")
	}
	if !validName.MatchString(s.Name) {
		return s, fmt.Errorf(`%q cannot name a skill; set "name:" to letters, digits, "-" and "_"`, s.Name)
	}
	return s, nil
}

type header struct{ Name, Description string }

func splitFrontMatter(text string) (head header, rest string, err error) {
	m := frontMatter.FindStringSubmatch(text)
	if m == nil {
		if openFrontMatter.MatchString(text) {
			return head, "", errors.New(`its front matter does not end; put a line of "---" after it`)
		}
		return head, text, nil
	}
	documents, err := textfile.YAML(m[1])
	if err == nil {
		err = documents[0].Decode(&head)
	}
	if err != nil {
		return head, "", fmt.Errorf(`%w; put quotes around a value that holds ": "`, err)
	}
	return head, text[len(m[0]):], nil
}

// Install copies skills into dir, one folder each, so that any sandbox's user can read them. Links are left out.
func Install(dir string, skills []Skill) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := makeOpenDir(dir); err != nil {
		return err
	}
	for _, s := range skills {
		if err := s.copyTo(filepath.Join(dir, s.Name)); err != nil {
			return fmt.Errorf("copy the skill %s: %w", s.Name, err)
		}
	}
	return nil
}

// makeOpenDir makes a folder that everyone can read, whatever the umask.
func makeOpenDir(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

func (s Skill) copyTo(dir string) error {
	source := os.DirFS(s.Dir)
	var size int64
	return fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		target := filepath.Join(dir, path)
		switch {
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			return makeOpenDir(target)
		case !info.Mode().IsRegular():
			return nil
		}
		size += info.Size()
		if size > maxFolder {
			return errors.New("its folder is over 20 MiB; put large files under `mounts`")
		}
		return copyFile(source, path, target, info.Mode())
	})
}

func copyFile(source fs.FS, path, target string, sourceMode fs.FileMode) error {
	data, err := fs.ReadFile(source, path)
	if err != nil {
		return err
	}
	if path == file {
		// The agent reads this copy with tools that expect UTF-8 and LF.
		text, err := textfile.Decode(data)
		if err != nil {
			return err
		}
		data = []byte(text)
	}
	mode := fs.FileMode(0o644)
	if sourceMode&0o100 != 0 {
		mode = 0o755
	}
	if err := os.WriteFile(target, data, mode); err != nil {
		return err
	}
	return os.Chmod(target, mode)
}
