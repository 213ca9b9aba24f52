// Package snapshottest holds the suite that every blob store passes, and a real S3 server.
package snapshottest

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/internal/workspace/snapshot"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// Run checks the contract on an empty blob store, and on one whose folder or bucket is not there.
func Run(t *testing.T, blobs, absent snapshot.BlobStore) {
	ctx, file := t.Context(), filepath.Join(t.TempDir(), "file")
	// It is large enough for an upload in parts.
	content := strings.Repeat("0123456789", 2<<20)
	must(t, os.WriteFile(file, []byte(content), 0o600))
	wantListed := func(group string, want snapshot.Listing) {
		t.Helper()
		if got, err := blobs.List(ctx, group); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s holds %v, %v; want %v", group, got, err, want)
		}
	}

	wantListed("a", nil)
	must(t, blobs.Put(ctx, "a", "one", file))
	must(t, blobs.Put(ctx, "a", "one", file))
	must(t, blobs.Put(ctx, "ab", "two", file))
	wantListed("a", snapshot.Listing{"one": int64(len(content))})
	stored, err := blobs.Get(ctx, "a", "one")
	must(t, err)
	if got, err := io.ReadAll(stored); errors.Join(err, stored.Close()) != nil || string(got) != content {
		t.Errorf("got %d bytes back, %v", len(got), err)
	}

	for offset, want := range map[int]string{len(content) - 3: "789", len(content): "", len(content) + 9: ""} {
		rest, err := blobs.GetFrom(ctx, "a", "one", int64(offset))
		must(t, err)
		if got, err := io.ReadAll(rest); errors.Join(err, rest.Close()) != nil || string(got) != want {
			t.Errorf("from %d, got %.20q, %v", offset, got, err)
		}
	}
	groups, err := blobs.Groups(ctx)
	slices.Sort(groups)
	if err != nil || !slices.Equal(groups, []string{"a", "ab"}) {
		t.Errorf("the groups are %q, %v", groups, err)
	}

	must(t, blobs.Delete(ctx, "a", "one", "never there"))
	wantListed("a", nil)
	wantListed("ab", snapshot.Listing{"two": int64(len(content))})
	if _, err := blobs.Get(ctx, "a", "one"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing object gave %v", err)
	}

	if _, err := absent.Get(ctx, "a", "one"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a blob store that is not there gave %v, which would pass for damage", err)
	}
}
