package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"parley/internal/lib/textfile"
)

// maxFile bounds the configuration file, and each file that holds a secret.
const maxFile = 1 << 20

// Load reads the file at path. Without a path it reads the user's own file if there is one.
// An error has a line for each problem, with the place and the fix.
func Load(path string, getenv func(string) string) (*Config, error) {
	root, err := open(path, getenv)
	if err != nil {
		return nil, err
	}
	c := readConfig(root)
	return c, root.err()
}

// Parse reads data as Load would if the file at path held it.
func Parse(path string, data []byte, getenv func(string) string) (*Config, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r := &reader{file: path, getenv: getenv, files: []string{absolute}}
	root, err := r.parse(text)
	if err != nil {
		return nil, err
	}
	c := readConfig(root)
	return c, root.err()
}

// DataDir reads only where the data folder is, so that a client needs none of the server's secrets.
func DataDir(path string, getenv func(string) string) (string, error) {
	root, err := open(path, getenv)
	if err != nil {
		return "", err
	}
	dir := dataDir(root)
	return dir, root.err()
}

// Path is where the file is, or would be.
func Path(given string, getenv func(string) string) string {
	r := &reader{getenv: getenv}
	return cmp.Or(given, getenv("PARLEY_CONFIG"), r.xdg("XDG_CONFIG_HOME", ".config", "parley/parley.yaml"))
}

// reader holds what the values of one file share.
type reader struct {
	file     string
	getenv   func(string) string
	files    []string
	problems []problem
	// untrusted is true for a repository's file, which must learn nothing of the server's variables and files.
	untrusted bool
}

type problem struct {
	line int
	text string
}

func open(path string, getenv func(string) string) (value, error) {
	r := &reader{file: Path(path, getenv), getenv: getenv}
	root := value{reader: r, node: &yaml.Node{}}
	if _, err := os.Stat(r.file); err != nil && cmp.Or(path, getenv("PARLEY_CONFIG")) == "" {
		return root, nil
	}
	text, err := r.read(r.file)
	if err != nil {
		return root, fmt.Errorf("read the configuration: %w", err)
	}
	return r.parse(text)
}

// parse gives the root of a text that has at most one document.
func (r *reader) parse(text string) (value, error) {
	root := value{reader: r, node: &yaml.Node{}}
	documents, err := textfile.YAML(text)
	if err != nil {
		return root, r.syntaxError(text, err)
	}
	for i, document := range documents {
		if i == 0 {
			root.node = document.Content[0]
		} else if document.Content[0].Tag != "!!null" {
			return root, fmt.Errorf("%s:%d: a second document begins here; remove the \"---\"", r.file, document.Line)
		}
	}
	return root, nil
}

func (r *reader) syntaxError(text string, err error) error {
	var where string
	what := strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(what, "line "); ok {
		where, what, _ = strings.Cut(rest, ": ")
	} else {
		where = strconv.Itoa(lineOfError(text, err))
	}
	const fix = `indent with spaces, and put quotes around a value that holds "${", "#" or ": "`
	return fmt.Errorf("%s:%s: %s; %s", r.file, where, what, fix)
}

// lineOfError finds the line of an error that the parser gives without one: the line by which the text has that error.
func lineOfError(text string, err error) int {
	lines := strings.SplitAfter(text, "\n")
	return 1 + sort.Search(len(lines)-1, func(last int) bool {
		_, sofar := textfile.YAML(strings.Join(lines[:last+1], ""))
		return sofar != nil && strings.HasPrefix(err.Error(), sofar.Error())
	})
}

// read returns a file's text, and notes the file as one that the configuration depends on.
func (r *reader) read(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFile {
		return "", fmt.Errorf("%s is over 1 MiB", path)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	r.files = append(r.files, absolute)
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// xdg returns a path below one of the user's folders, or "" if the user has none.
func (r *reader) xdg(variable, underHome, name string) string {
	if dir := r.getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, name)
	}
	if home := r.getenv("HOME"); home != "" {
		return filepath.Join(home, underHome, name)
	}
	return ""
}

func (r *reader) err() error {
	slices.SortStableFunc(r.problems, func(a, b problem) int { return a.line - b.line })
	var errs []error
	for _, p := range slices.Compact(r.problems) {
		if p.line == 0 {
			errs = append(errs, errors.New(p.text))
		} else {
			errs = append(errs, fmt.Errorf("%s:%d: %s", r.file, p.line, p.text))
		}
	}
	return errors.Join(errs...)
}
