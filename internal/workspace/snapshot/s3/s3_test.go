package s3_test

import (
	"errors"
	"io/fs"
	"testing"

	"parley/internal/workspace/snapshot/s3"
	"parley/test/snapshottest"
)

func TestContract(t *testing.T) {
	open := func(o s3.Options) *s3.BlobStore {
		blobs, err := s3.New(o)
		if err != nil {
			t.Fatal(err)
		}
		return blobs
	}
	o := snapshottest.S3(t)
	absent, stranger := o, o
	absent.Bucket, stranger.SecretKey = "absent", "another-secret"
	snapshottest.Run(t, open(o), open(absent))
	if _, err := open(stranger).Get(t.Context(), "ab", "two"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a wrong key gave %v", err)
	}
}
