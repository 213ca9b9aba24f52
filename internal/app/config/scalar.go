package config

import (
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"parley/internal/lib/duration"
)

// literal is a value's text as it is written.
func (v value) literal() string {
	if v.node.Kind != yaml.ScalarNode {
		v.fail("give one value here, in quotes if it holds brackets or a colon")
	}
	return v.node.Value
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// text fills in each ${NAME} from the environment, unless the file is a repository's.
func (v value) text() string {
	if v.untrusted {
		return strings.TrimSpace(v.literal())
	}
	return strings.TrimSpace(variable.ReplaceAllStringFunc(v.literal(), func(ref string) string {
		name := ref[2 : len(ref)-1]
		if v.getenv(name) == "" {
			v.fail("the variable %s is not set; export it where the server starts", name)
		}
		return v.getenv(name)
	}))
}

// check reads text that must pass a test.
// The fix follows the value in the error, unless reading it has failed already.
func (v value) check(ok func(string) bool, fix string) string {
	before := len(v.problems)
	text := v.text()
	if len(v.problems) == before && !ok(text) {
		v.fail("%q %s", v.node.Value, fix)
	}
	return text
}

func matching(pattern, fix string) func(value) string {
	return func(v value) string { return v.check(regexp.MustCompile(pattern).MatchString, fix) }
}

// line makes a reader of one line of text, of up to limit characters.
func line(limit int, problem string) func(value) string {
	fix := fmt.Sprintf("%s; give one line of up to %d characters", problem, limit)
	return matching(fmt.Sprintf(`^.{1,%d}$`, limit), fix)
}

func oneOf[T ~string](choices ...T) func(value) T {
	var names []string
	for _, c := range choices {
		names = append(names, string(c))
	}
	return func(v value) T {
		isChoice := func(s string) bool { return slices.Contains(names, s) }
		return T(v.check(isChoice, "is not known; "+suggest(v.node.Value, names)))
	}
}

func (v value) flag() (on bool) {
	v.check(func(string) bool { return v.node.Decode(&on) == nil }, "is not a switch; write true or false")
	return on
}

func (v value) count() (n int) {
	v.check(func(s string) bool {
		n, _ = strconv.Atoi(s)
		return n > 0
	}, "is not a count; give a whole number of 1 or more")
	return n
}

func (v value) duration() (d time.Duration) {
	v.check(func(s string) bool {
		var err error
		d, err = duration.Parse(s)
		return err == nil && d >= 0
	}, "is not a length of time; write it like 20s, 10m or 1h30m")
	return d
}

// minSize is less memory, and less disk, than any runtime works in.
const minSize = 64 << 20

func (v value) memorySize() int64 {
	return v.size("is not an amount of memory that an agent could run in; write it like 4GiB, or none")
}

func (v value) diskSize() int64 {
	return v.size("is not an amount of disk space that an agent could work in; write it like 20GiB, or none")
}

func (v value) size(problem string) int64 {
	var bytes uint64
	v.check(func(s string) bool {
		bytes, _ = humanize.ParseBytes(s)
		return s == "none" || bytes >= minSize && bytes < 1<<60
	}, problem)
	return int64(bytes)
}

func (v value) address() string {
	return v.check(func(s string) bool {
		_, port, _ := net.SplitHostPort(s)
		_, err := strconv.ParseUint(port, 10, 16)
		return err == nil
	}, "is not a host and a port; write it like 127.0.0.1:7700")
}

// link is a web address with no final slash.
func (v value) link() string {
	return strings.TrimRight(v.check(func(s string) bool {
		u, err := url.Parse(s)
		return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
	}, "is not a web address; begin it with https://"), "/")
}

// place is an absolute path. A relative one starts at the file's folder.
func (v value) place() string {
	path := v.check(func(s string) bool { return s != "" }, "is empty; give a path")
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(v.getenv("HOME"), rest)
	}
	if !filepath.IsAbs(path) {
		return filepath.Join(filepath.Dir(v.files[0]), path)
	}
	return filepath.Clean(path)
}

// secret makes a reader of a value that is written in place, as ${NAME} or as {file: PATH}. No error quotes it.
func secret(pattern, fix string) func(value) string {
	return func(v value) (text string) {
		before := len(v.problems)
		if v.node.Kind == yaml.MappingNode {
			v.fields(keys{"file": into(&text, value.content)})
		} else {
			text = v.text()
		}
		if len(v.problems) == before && !regexp.MustCompile(pattern).MatchString(text) {
			v.fail("%s", fix)
		}
		return text
	}
}

func (v value) content() string {
	text, err := v.read(v.place())
	if err != nil {
		v.fail("%v; give the path of a file that can be read", err)
	}
	return strings.TrimSpace(text)
}
