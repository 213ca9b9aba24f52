package git

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// Update is one ref's part in a push.
type Update struct{ Old, New, Ref string }

// none is the id of what does not exist.
const none = "0000000000000000000000000000000000000000"

// orEmpty turns none into the empty string.
func orEmpty(id string) string { return strings.TrimPrefix(id, none) }

// Deletes reports whether the update removes the ref.
func (u Update) Deletes() bool { return u.New == none }

type verdict int

const (
	allow verdict = iota
	ask
	deny
)

// judge applies the push rules. head is the repository's default branch.
func (u Update) judge(own, head string) verdict {
	switch {
	case strings.EqualFold(u.Ref, head):
		return deny
	// A repository with no default branch yet may make the first that it gets its default.
	case head != "" && !u.Deletes() && isOwn(u.Ref, own):
		return allow
	}
	return ask
}

const (
	flush      = "0000"
	maxUpdates = 100
	// maxLines leaves room for a shallow clone's list of where its history ends.
	maxLines = 10_000
)

func packet(text string) string { return fmt.Sprintf("%04x%s", len(text)+4, text) }

var updateLine = regexp.MustCompile(`^([0-9a-f]{40}) ([0-9a-f]{40}) (refs/.+/.+)$`)

// readUpdates reads a push up to its pack, and no further.
func readUpdates(r io.Reader) (all []Update, err error) {
	for range maxLines {
		var header [4]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return nil, err
		}
		if string(header[:]) == flush {
			return all, nil
		}
		size, err := strconv.ParseUint(string(header[:]), 16, 16)
		if err != nil || size <= 4 {
			return nil, errors.New("that is not a push")
		}
		data := make([]byte, size-4)
		if _, err := io.ReadFull(r, data); err != nil {
			return nil, err
		}
		line, _, _ := strings.Cut(strings.TrimSuffix(string(data), "\n"), "\x00")
		if strings.HasPrefix(line, "shallow ") {
			continue
		}
		m := updateLine.FindStringSubmatch(line)
		if m == nil || !ValidRef(m[3]) {
			return nil, fmt.Errorf("%.120q is not an update of a ref", line)
		}
		if len(all) == maxUpdates {
			return nil, fmt.Errorf("a push takes %d refs at most", maxUpdates)
		}
		all = append(all, Update{Old: m[1], New: m[2], Ref: m[3]})
	}
	return nil, errors.New("the push's preamble is too long")
}
