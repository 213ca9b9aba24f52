// Package s3 keeps snapshots in an S3-compatible store.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"parley/internal/workspace/snapshot"
)

// Options say where the store is.
type Options struct {
	// Endpoint is a web address.
	Endpoint, Region string
	Bucket, Prefix   string
	// Without keys, the machine's AWS role is used.
	AccessKey, SecretKey, SessionToken string
}

// BlobStore is a prefix in a bucket.
type BlobStore struct {
	client         *minio.Client
	bucket, prefix string
}

var _ snapshot.BlobStore = (*BlobStore)(nil)

// New returns a blob store, and makes no call to the server.
func New(o Options) (*BlobStore, error) {
	endpoint, err := url.Parse(o.Endpoint)
	if err != nil {
		return nil, err
	}
	keys := credentials.NewStaticV4(o.AccessKey, o.SecretKey, o.SessionToken)
	if o.AccessKey == "" {
		keys = credentials.NewIAM("")
	}
	options := &minio.Options{Creds: keys, Secure: endpoint.Scheme == "https", Region: o.Region, MaxRetries: 4}
	client, err := minio.New(endpoint.Host, options)
	if err != nil {
		return nil, err
	}
	return &BlobStore{client: client, bucket: o.Bucket, prefix: o.Prefix}, nil
}

func (s *BlobStore) key(group, name string) string { return path.Join(s.prefix, group, name) }

// Put implements snapshot.BlobStore.
func (s *BlobStore) Put(ctx context.Context, group, name, file string) error {
	options := minio.PutObjectOptions{ContentType: "application/zstd"}
	_, err := s.client.FPutObject(ctx, s.bucket, s.key(group, name), file, options)
	return err
}

// Get implements snapshot.BlobStore.
func (s *BlobStore) Get(ctx context.Context, group, name string) (io.ReadCloser, error) {
	return s.GetFrom(ctx, group, name, 0)
}

// GetFrom implements snapshot.BlobStore.
func (s *BlobStore) GetFrom(ctx context.Context, group, name string, offset int64) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	if offset > 0 {
		if err := options.SetRange(offset, 0); err != nil {
			return nil, err
		}
	}
	content, _, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.bucket, s.key(group, name), options)
	if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return http.NoBody, nil
	}
	if minio.ToErrorResponse(err).Code != minio.NoSuchKey {
		return content, err
	}
	// Some stores say the same of a bucket that is not there.
	if _, err := s.List(ctx, group); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}

// Groups implements snapshot.BlobStore.
func (s *BlobStore) Groups(ctx context.Context) (groups []string, _ error) {
	var options minio.ListObjectsOptions
	if prefix := s.key("", ""); prefix != "" {
		options.Prefix = prefix + "/"
	}
	for o := range s.client.ListObjectsIter(ctx, s.bucket, options) {
		if o.Err != nil {
			return nil, o.Err
		}
		if o.Key != options.Prefix && strings.HasSuffix(o.Key, "/") {
			groups = append(groups, path.Base(o.Key))
		}
	}
	return groups, ctx.Err()
}

// List implements snapshot.BlobStore.
func (s *BlobStore) List(ctx context.Context, group string) (snapshot.Listing, error) {
	all := snapshot.Listing{}
	options := minio.ListObjectsOptions{Prefix: s.key(group, "") + "/", Recursive: true}
	for o := range s.client.ListObjectsIter(ctx, s.bucket, options) {
		if o.Err != nil {
			return nil, o.Err
		}
		all[strings.TrimPrefix(o.Key, options.Prefix)] = o.Size
	}
	return all, ctx.Err()
}

// Delete implements snapshot.BlobStore.
func (s *BlobStore) Delete(ctx context.Context, group string, names ...string) error {
	var errs []error
	for _, name := range names {
		errs = append(errs, s.client.RemoveObject(ctx, s.bucket, s.key(group, name), minio.RemoveObjectOptions{}))
	}
	return errors.Join(errs...)
}
