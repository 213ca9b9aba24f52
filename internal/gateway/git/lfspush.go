package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	// maxPointer is the size that a pointer file stays under, and minPointer the size of its fixed parts.
	maxPointer = 1024
	minPointer = 100
	// usualBatch is how many objects every store takes in one batch.
	usualBatch = 100
)

var pointerFile = regexp.MustCompile(
	`\Aversion https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*\z`)

// pointersIn finds the large files that these objects point at.
func (m mirror) pointersIn(ctx context.Context, objects []string) (all []pointer, err error) {
	const format = "--batch-check=%(objectname) %(objecttype) %(objectsize)"
	listed, err := m.feed(ctx, objects, "cat-file", "--buffer", format)
	if err != nil {
		return nil, err
	}
	var small []string
	for line := range strings.Lines(listed) {
		id, sizeText, isBlob := strings.Cut(strings.TrimSpace(line), " blob ")
		size, _ := strconv.Atoi(sizeText) // only a blob's is used
		if isBlob && minPointer <= size && size < maxPointer {
			small = append(small, id)
		}
	}
	// The contents are read a few megabytes at a time.
	for some := range slices.Chunk(small, 4096) {
		contents, err := m.feed(ctx, some, "cat-file", "--buffer", "--batch=%(objectsize)")
		if err != nil {
			return nil, err
		}
		all = append(all, readPointers(contents)...)
	}
	return all, nil
}

// readPointers reads blobs that each have a line with their size before them, and a line's end after them.
func readPointers(contents string) (all []pointer) {
	for {
		header, rest, _ := strings.Cut(contents, "\n")
		size, err := strconv.Atoi(header)
		if err != nil || size < 0 || size >= len(rest) {
			return all
		}
		if found := pointerFile.FindStringSubmatch(rest[:size]); found != nil {
			length, _ := strconv.ParseInt(found[2], 10, 64) // it has at most 18 digits
			all = append(all, pointer{OID: found[1], Size: length})
		}
		contents = rest[size+1:]
	}
}

var errOtherStore = errors.New("its .lfsconfig sends large files to another repository's store, " +
	"and Parley uploads them only to the store of the repository that is pushed to")

// uploadFor sends the host the large files that a permitted update's objects point at, and no others.
// An error's text goes to the agent.
func (q request) uploadFor(u Update, objects []string) error {
	pointers, err := q.pointersIn(q.ctx, objects)
	if err != nil {
		q.fail(err)
		return errUnchecked
	}
	if len(pointers) == 0 {
		return nil
	}
	waits := func(p pointer) bool { return q.uploads.has(storedAt{q.URL, p.OID}) }
	anyWaits := slices.ContainsFunc(pointers, waits)
	if !anyWaits {
		if slices.ContainsFunc(pointers, func(p pointer) bool { return q.uploads.hasAnywhere(p.OID) }) {
			return errOtherStore
		}
		// The files may have gone through the egress proxy, to a store that the repository names.
		if q.command(q.ctx, "cat-file", "-e", u.New+":.lfsconfig").Run() == nil {
			return nil
		}
	}
	err = q.uploadAll(u.Ref, pointers)
	told, mayTell := errors.AsType[*lfsError](err)
	// Where nobody uses Git LFS, a pointer is a file like any other.
	if err == nil || !anyWaits && mayTell && told.Code == noStore {
		return nil
	}
	q.fail(err)
	if mayTell {
		return fmt.Errorf("its large files were not stored. %w", told)
	}
	return errors.New("its large files were not stored, since Parley cannot reach the LFS store")
}

// uploadAll makes sure that the store has these objects, so that no push leaves a pointer to nothing.
func (q request) uploadAll(ref string, pointers []pointer) error {
	store, err := q.Tracker.Mirrors.lfsStoreOf(q.ctx, q.Repo, "upload")
	if err != nil {
		return err
	}
	for some := range slices.Chunk(pointers, usualBatch) {
		objects, err := store.batch(q.ctx, batch{Operation: "upload", Ref: &batchRef{Name: ref}}, some)
		if err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(q.ctx)
		group.SetLimit(maxTransfers / 2)
		for _, object := range objects {
			group.Go(func() error { return q.uploadOne(ctx, object) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (q request) uploadOne(ctx context.Context, object batchObject) error {
	at := storedAt{q.URL, object.OID}
	if object.Error != nil {
		return object.Error
	}
	if _, wanted := object.Actions["upload"]; !wanted {
		q.uploads.drop(at)
		return nil
	}
	waiting, waits := q.uploads.get(at)
	if !waits {
		const advice = "The object %.12s was not sent. With git-lfs installed, run `git lfs push origin HEAD` and push again."
		return &lfsError{http.StatusNotFound, fmt.Sprintf(advice, object.OID)}
	}
	file, err := os.Open(waiting.path)
	if err != nil {
		return err
	}
	defer file.Close()
	content := &body{content: io.NewSectionReader(file, 0, waiting.size), kind: "application/octet-stream"}
	response, err := q.Tracker.Mirrors.act(ctx, q.Repo, object, "upload", http.MethodPut, content)
	if err != nil {
		return err
	}
	response.Body.Close()
	if _, wanted := object.Actions["verify"]; wanted {
		response, err := q.Tracker.Mirrors.act(ctx, q.Repo, object, "verify", http.MethodPost, jsonBody(object.pointer))
		if err != nil {
			return err
		}
		response.Body.Close()
	}
	q.uploads.drop(at)
	return nil
}
