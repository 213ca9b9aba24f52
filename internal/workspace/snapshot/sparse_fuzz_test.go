package snapshot

import (
	"bytes"
	"testing"
)

func FuzzAPacksExtentsAreInOrderAndInsideTheirFile(f *testing.F) {
	for _, extents := range [][]extent{{{0, 9000}}, {{512, 10}, {4096, 100}}} {
		var pack bytes.Buffer
		if err := writeHeader(&pack, &entry{Path: "a", Size: 9000}, extents); err != nil {
			f.Fatal(err)
		}
		f.Add(pack.Bytes())
	}
	f.Fuzz(func(t *testing.T, pack []byte) {
		header, extents, err := readHeader(bytes.NewReader(pack))
		if err != nil {
			return
		}
		var end int64
		for _, x := range extents {
			if x.offset < end || x.length < 0 || x.length > header.Size-x.offset {
				t.Fatalf("a file of %d bytes has %v", header.Size, extents)
			}
			end = x.offset + x.length
		}
	})
}
