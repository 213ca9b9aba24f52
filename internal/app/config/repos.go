package config

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"parley/internal/domain/forge"
	"parley/internal/gateway/git"
)

// repos reads the repositories that every thread gets, and the patterns for those that it can ask for.
func (v value) repos() (all, patterns []git.Repo) {
	items := v.items()
	for _, item := range items {
		r := readRepo(item)
		if strings.Contains(r.URL, "*") {
			item.checkPattern(r, patterns)
			patterns = append(patterns, r)
			continue
		}
		if len(items) == 1 {
			r.Dir = cmp.Or(r.Dir, ".")
		}
		name := strings.TrimSuffix(path.Base(strings.ReplaceAll(r.URL, ":", "/")), ".git")
		r.Dir = path.Clean(cmp.Or(r.Dir, name))
		sameURL := func(other git.Repo) bool { return other.URL == r.URL }
		insideDir := func(other git.Repo) bool { return r.Dir == "." || strings.HasPrefix(other.Dir+"/", r.Dir+"/") }
		if slices.ContainsFunc(all, sameURL) {
			item.fail("it is listed twice; remove one")
		} else if slices.ContainsFunc(all, insideDir) {
			item.fail("an earlier repository is in the folder %q; give this one another `dir`", r.Dir)
		}
		all = append(all, r)
	}
	isWholeTree := func(r git.Repo) bool { return r.Dir == "." }
	if len(patterns) > 0 && slices.ContainsFunc(all, isWholeTree) {
		v.fail("with a pattern, no repository can be the working tree itself; give each a folder as its `dir`")
	}
	return all, patterns
}

// beforePath matches the part of an address that names its host.
var beforePath = regexp.MustCompile(`^([a-z]+://[^/]*|[^:]*)`)

func (v value) checkPattern(pattern git.Repo, earlier []git.Repo) {
	switch {
	case strings.Contains(beforePath.FindString(pattern.URL), "*"):
		v.fail("a * can stand only in the path; write it like https://example.com/team/*")
	case strings.Contains(pattern.URL, "**"):
		v.fail("a * stands for one name; for a group's subgroups, add a pattern like https://example.com/team/*/*")
	case pattern.Dir != "":
		v.member("dir").fail("a pattern has no `dir`, since each repository gets a folder with its own name; remove it")
	case slices.ContainsFunc(earlier, func(other git.Repo) bool { return other.Is(pattern.URL) }):
		v.fail("it is listed twice; remove one")
	}
}

func readRepo(v value) (r git.Repo) {
	if v.node.Kind != yaml.MappingNode {
		v.remote(&r)
		return r
	}
	v.fields(keys{
		"url":   func(v value) { v.remote(&r) },
		"user":  into(&r.User, matching(`^[^\s:]+$`, "is not a user's name; give one word")),
		"token": into(&r.Token, secret(`^[ -~]+$`, "a token is one line of plain characters; paste it again")),
		"branch": into(&r.Branch, func(v value) string {
			return v.check(func(s string) bool { return git.ValidRef(s) && s[0] != '-' }, "is not a branch's name")
		}),
		"author": into(&r.Author, value.author),
		"dir": into(&r.Dir, func(v value) string {
			return v.check(filepath.IsLocal, "is not inside the working tree; give a relative path")
		}),
	})
	if v.member("url").empty() {
		v.fail("it has no url; give what you would give `git clone`")
	} else if r.Token != "" && !strings.HasPrefix(r.URL, "http") {
		v.member("token").fail("a token works only with an https:// URL; over SSH the server's own keys are used")
	}
	return r
}

var authorForm = regexp.MustCompile(`^([^<>\pC]*[^<>\pC\s]) *<([^<>@\s\pC]+@[^<>@\s\pC]+)>$`)

func (v value) author() forge.Author {
	const fix = `is not a commit's author; write it like "Echo <echo@example.com>"`
	m := authorForm.FindStringSubmatch(v.check(authorForm.MatchString, fix))
	if m == nil {
		return forge.Author{}
	}
	return forge.Author{Name: m[1], Email: m[2]}
}

var scpForm = regexp.MustCompile(`^(\w[\w.-]*@)?\w[\w.-]*:[^\s:]\S*$`)

// remote reads what `git clone` takes, and moves a password out of it. No error quotes it, since it may hold one.
func (v value) remote(r *git.Repo) {
	text := v.text()
	u, err := url.Parse(text)
	hasScheme := strings.Contains(text, "://")
	malformed := err != nil || u.RawQuery+u.Fragment != "" || len(u.Path) < 2
	switch {
	case !hasScheme && scpForm.MatchString(text):
		r.URL = text
	case !hasScheme && strings.ContainsAny(text, "@:"), hasScheme && malformed:
		v.fail("that is not a repository's address; write it like https://example.com/team/app.git")
	case !hasScheme && strings.Contains(text, "*"):
		r.URL = "file://" + v.place()
	case !hasScheme:
		r.URL = "file://" + v.folder()
	case u.Scheme == "http" || u.Scheme == "https":
		if password, has := u.User.Password(); has {
			r.User, r.Token = cmp.Or(r.User, u.User.Username()), cmp.Or(r.Token, password)
		} else if name := u.User.Username(); len(name) >= tokenLength {
			r.Token = cmp.Or(r.Token, name)
		} else {
			r.User = cmp.Or(r.User, name)
		}
		u.User = nil
		r.URL = strings.TrimRight(u.String(), "/")
	case slices.Contains([]string{"ssh", "git", "file"}, u.Scheme):
		r.URL = strings.TrimRight(text, "/")
	default:
		v.fail("begin it with https://, ssh://, git:// or file://")
	}
}

// tokenLength tells a token that stands alone before the "@" from a user's name.
const tokenLength = 32
