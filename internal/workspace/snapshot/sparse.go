package snapshot

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A file with holes is stored in GNU tar's sparse format 0.1: PAX records list its extents, and only those follow.
// archive/tar does not write that format, and reads holes as zeros, so this file handles the data itself.

const (
	sparsePrefix = "GNU.sparse."
	// maskedPrefix gets the records past tar.Writer, which drops those with sparsePrefix.
	maskedPrefix = "GNU-sparse."
)

// writeHeader begins a file in a pack. Its extents' data and then writePadding follow.
func writeHeader(pack io.Writer, e *entry, extents []extent) error {
	header := &tar.Header{Name: e.Path, Size: lengthOf(extents), Mode: int64(e.Mode.Perm()), Format: tar.FormatGNU}
	if header.Size == e.Size {
		return tar.NewWriter(pack).WriteHeader(header)
	}
	var list strings.Builder
	for _, x := range extents {
		fmt.Fprintf(&list, "%d,%d,", x.offset, x.length)
	}
	// An empty extent at the end gives the file its length.
	fmt.Fprintf(&list, "%d,0", e.Size)
	header.Format = tar.FormatPAX
	header.PAXRecords = map[string]string{
		maskedPrefix + "map":       list.String(),
		maskedPrefix + "numblocks": strconv.Itoa(len(extents) + 1),
		maskedPrefix + "size":      strconv.FormatInt(e.Size, 10),
	}
	var encoded bytes.Buffer
	if err := tar.NewWriter(&encoded).WriteHeader(header); err != nil {
		return err
	}
	// The records follow one header, sorted by key, so these come before the path.
	records := encoded.Bytes()[headerSize:]
	copy(records, bytes.Replace(records, []byte(maskedPrefix), []byte(sparsePrefix), len(header.PAXRecords)))
	// GNU tar must know the count before it reads the map, which is the first record.
	mapEnd := bytes.IndexByte(records, '\n') + 1
	countEnd := mapEnd + bytes.IndexByte(records[mapEnd:], '\n') + 1
	copy(records, append(bytes.Clone(records[mapEnd:countEnd]), records[:mapEnd]...))
	_, err := pack.Write(encoded.Bytes())
	return err
}

// padding is how many bytes follow n bytes of data in a tar.
func padding(n int64) int64 { return -n & (headerSize - 1) }

var zeros [2 * headerSize]byte

func writePadding(pack io.Writer, n int64) error {
	_, err := pack.Write(zeros[:padding(n)])
	return err
}

func writeEnd(pack io.Writer) error {
	_, err := pack.Write(zeros[:])
	return err
}

// readHeader reads up to the next file's data, and returns the extents that the data fills.
func readHeader(pack io.Reader) (*tar.Header, []extent, error) {
	header, err := tar.NewReader(pack).Next()
	if err != nil {
		return nil, nil, err
	}
	list := header.PAXRecords[sparsePrefix+"map"]
	if list == "" {
		return header, []extent{{0, header.Size}}, nil
	}
	// tar.Reader has checked that the extents are in order and inside the file.
	var extents []extent
	for numbers := strings.Split(list, ","); len(numbers) >= 2; numbers = numbers[2:] {
		offset, offsetErr := strconv.ParseInt(numbers[0], 10, 64)
		length, lengthErr := strconv.ParseInt(numbers[1], 10, 64)
		if err := errors.Join(offsetErr, lengthErr); err != nil {
			return nil, nil, err
		}
		extents = append(extents, extent{offset, length})
	}
	return header, extents, nil
}
