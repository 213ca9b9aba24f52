package environment

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/snapshot"
)

// unshareable says why what setup has left cannot go into a base.
type unshareable string

func (u unshareable) Error() string { return string(u) }

// telltale is a text that no base may hold.
type telltale struct {
	text []byte
	// what names the text to people.
	what string
	// harmlessInCaches is true if the text does no more harm than a miss in a cache.
	harmlessInCaches bool
}

func (t *treeBuild) telltales(dir string) (all []telltale) {
	secrets := t.plan.Agent.Secrets
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		for _, text := range spellings(secrets[name]) {
			all = append(all, telltale{text: []byte(text), what: "the secret " + name})
		}
	}
	// Where a sandbox shows the host's paths, a copy has others. A Python virtual environment does not survive that.
	if !t.Launcher.Movable {
		all = append(all, telltale{text: []byte(dir), what: "the path of its folder", harmlessInCaches: true})
	}
	return all
}

// spellings gives a value as it is, and as URLs, JSON and base64 have it.
func spellings(value string) []string {
	quoted, _ := json.Marshal(value) // a text cannot fail
	all := []string{value, url.QueryEscape(value), string(quoted[1 : len(quoted)-1])}
	// Base64 encodes three bytes at a time, and the value may begin at any of the three.
	for skipped := range min(3, len(value)) {
		groups := value[skipped:]
		groups = groups[:len(groups)-len(groups)%3]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(groups)))
	}
	slices.Sort(all)
	// A short piece would be found by chance.
	return slices.DeleteFunc(slices.Compact(all), func(text string) bool { return text != value && len(text) < 12 })
}

// clockTick allows for the clock that stamps files, which lags.
const clockTick = 50 * time.Millisecond

// findUnshareable fails with unshareable if something that has changed in dir since a time holds a telltale.
func findUnshareable(ctx context.Context, dir string, since time.Time, telltales []telltale) error {
	if len(telltales) == 0 {
		return nil
	}
	top, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer top.Close()
	s := &search{top: top, since: since.Add(-clockTick), telltales: telltales, buffer: make([]byte, 1<<20)}
	for _, folder := range sandbox.Lasting {
		err := fs.WalkDir(top.FS(), folder, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			return s.check(name, entry)
		})
		if errors.Is(err, fs.ErrPermission) {
			return unshareable(fmt.Sprintf("Setup left something that cannot be searched for secrets (%v)", err))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type search struct {
	top       *os.Root
	since     time.Time
	telltales []telltale
	buffer    []byte
}

func (s *search) check(name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	changed := time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
	if changed.Before(s.since) {
		return nil
	}
	if err := s.checkText(name, []byte(name)); err != nil {
		return err
	}
	switch {
	case info.Mode().IsRegular():
		return s.checkFile(name)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := s.top.Readlink(name)
		if err != nil {
			return err
		}
		return s.checkText(name, []byte(target))
	}
	return nil
}

// checkFile reads in pieces that overlap by half, so that a telltale across two pieces is found.
func (s *search) checkFile(name string) error {
	file, err := s.top.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	for at := int64(0); ; at += int64(len(s.buffer) / 2) {
		n, err := file.ReadAt(s.buffer, at)
		if found := s.checkText(name, s.buffer[:n]); found != nil {
			return found
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (s *search) checkText(name string, text []byte) error {
	inCache := slices.ContainsFunc(snapshot.Caches, func(cache string) bool { return strings.HasPrefix(name, cache+"/") })
	for _, t := range s.telltales {
		excused := inCache && t.harmlessInCaches
		if !excused && bytes.Contains(text, t.text) {
			return unshareable(fmt.Sprintf("Setup wrote %s to %q", t.what, name))
		}
	}
	return nil
}
