package model

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	// maxDepth is far more than the APIs' own structures have, with the caller's JSON inside them.
	maxDepth = 1000
	// maxMembers is far more than any API has at the top level of a request.
	maxMembers = 200
)

// screenRules say which parts of a protocol's requests reach beyond the sandbox.
type screenRules struct {
	// localTools begins the type of each tool that the caller runs itself. A plain function has no type.
	localTools []string
	// searchTools begins the type of each tool with which the provider searches the web.
	searchTools []string
	// remote names the request fields that make the provider reach out, or work on unmetered.
	remote []string
	// links names the fields that are remote when they hold text, and ordinary when they hold an object.
	links []string
	// opaque names the fields whose content is the caller's own JSON, which the provider does not act on.
	opaque []string
}

// screen refuses a request that would use the provider as a way around the sandbox's network, and reports whether
// the request offers the model a web search. It visits every member, so a repeated key cannot show it one thing and
// the provider another. It notes where the top-level members lie.
func (r screenRules) screen(content io.Reader, members map[string]member) (searches bool, _ error) {
	s := screening{screenRules: r, tokens: newTokens(content)}
	err := s.request(members)
	if s.readErr != nil && !errors.Is(s.readErr, io.EOF) {
		return false, s.readErr
	}
	return s.searches, err
}

func (s *screening) request(members map[string]member) error {
	if s.next() != '{' {
		return errNotJSON
	}
	if err := s.items('}', func(first byte) error { return s.topMember(first, members) }); err != nil {
		return err
	}
	if s.skipSpace() {
		return errNotJSON
	}
	return nil
}

// screening is one request being screened.
type screening struct {
	screenRules
	*tokens
	depth    int
	searches bool
}

// role is what a value is to the provider. An array's items have the role of the array.
type role int

const (
	ordinary role = iota
	opaque
	remote
	link
	tool
	toolType
)

// topMember also notes where the member lies, for the gateway to read or replace it.
func (s *screening) topMember(first byte, members map[string]member) error {
	m := member{name: s.offset() - 1}
	if first != '"' || s.name() != nil {
		return errNotJSON
	}
	name := fold(string(s.kept))
	if _, repeated := members[name]; repeated {
		return fmt.Errorf("the request has %.40q twice", name)
	}
	if len(members) == maxMembers {
		return fmt.Errorf("the request has over %d fields", maxMembers)
	}
	m.value = s.offset()
	err := s.namedValue(ordinary)
	m.end = s.offset()
	members[name] = m
	return err
}

// namedValue reads the value whose name has just been read, in an object that has the given role.
func (s *screening) namedValue(object role) error {
	switch {
	case object == opaque, s.isOneOf(s.opaque):
		return s.value(s.next(), opaque)
	case s.isOneOf(s.remote):
		return s.reaching(remote)
	case s.isOneOf(s.links):
		return s.reaching(link)
	case string(s.kept) == "tools":
		return s.value(s.next(), tool)
	case object == tool && string(s.kept) == "type":
		return s.value(s.next(), toolType)
	}
	return s.value(s.next(), ordinary)
}

// reaching reads a value that could reach out, and names its field if it does.
func (s *screening) reaching(r role) error {
	name := string(s.kept)
	err := s.value(s.next(), r)
	if errors.Is(err, errRemote) {
		return fmt.Errorf("%q %w", name, err)
	}
	return err
}

var errRemote = errors.New("would have the provider act outside the sandbox")

func (s *screening) value(first byte, r role) error {
	switch first {
	case '{', '[':
		return s.container(first, r)
	case '"':
		if err := s.text(); err != nil {
			return err
		}
		return s.checkText(r)
	}
	if err := s.word(first); err != nil {
		return err
	}
	if r == remote && string(s.kept) != "null" && string(s.kept) != "false" {
		return errRemote
	}
	return nil
}

func (s *screening) container(first byte, r role) error {
	if s.depth == maxDepth {
		return errors.New("the request is nested too deeply")
	}
	s.depth++
	defer func() { s.depth-- }()
	switch {
	case first == '{' && r == remote:
		return errRemote
	case r == remote:
		return s.items(']', func(byte) error { return errRemote })
	case first == '[':
		return s.items(']', func(first byte) error { return s.value(first, r) })
	}
	return s.items('}', func(first byte) error {
		if first != '"' || s.name() != nil {
			return errNotJSON
		}
		return s.namedValue(r)
	})
}

func (s *screening) checkText(r role) error {
	switch {
	case (r == remote || r == link) && !bytes.HasPrefix(s.kept, []byte("data:")):
		return errRemote
	case r != toolType, len(s.kept) == 0, s.beginsWithOneOf(s.localTools):
		return nil
	case s.beginsWithOneOf(s.searchTools):
		s.searches = true
		return nil
	}
	return fmt.Errorf("the tool %.40q runs at the provider, outside the sandbox", s.kept)
}

func (s *screening) isOneOf(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return string(s.kept) == name })
}

func (s *screening) beginsWithOneOf(prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(s.kept, []byte(prefix)) })
}
