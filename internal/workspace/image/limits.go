package image

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
)

// Limits bound a root. What a later layer deletes counts too.
type Limits struct {
	// Bytes counts a file once for each of its names.
	Bytes int64
	// Files counts folders and links too.
	Files int64
}

// DefaultLimits are the limits that the docs state.
var DefaultLimits = Limits{Bytes: 20 << 30, Files: 1_000_000}

const (
	maxLayers      = 256
	maxConfigBytes = 4 << 20
	maxEnvBytes    = 64 << 10
	maxPathBytes   = 2048
)

var errDiskFull = errors.New("the data folder's disk has no room for it; free some space there")

// tally counts a root's content against its limits.
type tally struct {
	limits       Limits
	bytes, files int64
}

// add counts one file.
func (t *tally) add(size int64) error {
	if size > t.limits.Bytes-t.bytes {
		return t.limits.tooLarge()
	}
	if t.files >= t.limits.Files {
		return fmt.Errorf("it has more than %s files, which is the limit for a root", humanize.Comma(t.limits.Files))
	}
	t.bytes += size
	t.files++
	return nil
}

func (l Limits) tooLarge() error {
	return fmt.Errorf("it is larger than %s, which is the limit for a root", humanize.IBytes(uint64(l.Bytes)))
}
