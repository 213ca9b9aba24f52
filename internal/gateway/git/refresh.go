package git

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// refresh brings a repository's mirror up to date, and waits for its whole history if need be.
func (m *Mirrors) refresh(ctx context.Context, r Repo) (mirror, listing, error) {
	host, err := m.list(ctx, r)
	if err != nil {
		return mirror{}, listing{}, err
	}
	m.awaitFirstFetch(ctx, r)
	whole := m.of(r)
	return whole, host, m.bring(ctx, whole, host, whole.fetchAll(host))
}

// fetchAll gives the arguments of a fetch of all that is served.
func (m mirror) fetchAll(host listing) []string {
	args := []string{"--prune", "--update-shallow", "--", m.URL, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
	if m.extraHead() {
		args = append(args, "+"+m.Head+":"+m.Head)
	}
	if host.head == detached {
		args = append(args, "+HEAD:"+detached)
	}
	return args
}

// bring runs a fetch, unless the mirror is already as the caller has just found the host. Callers that come together
// so share one fetch, and none takes anything that its own credentials were not shown.
func (m *Mirrors) bring(ctx context.Context, target mirror, host listing, fetch []string) error {
	m.markUsed(target)
	if _, cleaned := m.cleaned.Load(target.dir); cleaned && target.isAt(ctx, host) {
		return nil
	}
	unlock, err := m.locks.lock(ctx, target.dir)
	if err != nil {
		return err
	}
	defer unlock()
	if _, cleaned := m.cleaned.Load(target.dir); !cleaned {
		target.removeLeftovers()
		m.cleaned.Store(target.dir, true)
	}
	switch {
	case !target.exists():
		return m.whileThereIsRoom(ctx, func(ctx context.Context) error { return target.create(ctx, host, fetch) })
	case target.isAt(ctx, host):
		return nil
	}
	return target.fetchFrom(ctx, host, fetch)
}

func (m mirror) exists() bool {
	_, err := os.Stat(filepath.Join(m.dir, "HEAD"))
	return err == nil
}

// isAt is false also for a mirror that cannot be read, so that a fetch says why.
func (m mirror) isAt(ctx context.Context, host listing) bool {
	stored, err := m.stored(ctx)
	return err == nil && stored.equal(host)
}

// draftSuffix ends the name of a mirror that is on its way in or out.
const draftSuffix = ".new"

// create makes the mirror under another name, so that a mirror that exists has had its first fetch.
func (m mirror) create(ctx context.Context, host listing, fetch []string) error {
	draft := mirror{Repo: m.Repo, dir: m.dir + draftSuffix}
	if err := os.RemoveAll(draft.dir); err != nil {
		return err
	}
	defer os.RemoveAll(draft.dir)
	if err := os.MkdirAll(draft.dir, 0o700); err != nil {
		return err
	}
	if _, err := output(draft.command(ctx, "init", "--quiet", "--bare", "--template=")); err != nil {
		return err
	}
	if err := draft.fetchFrom(ctx, host, fetch); err != nil {
		return err
	}
	if err := os.RemoveAll(m.dir); err != nil {
		return err
	}
	return os.Rename(draft.dir, m.dir)
}

// fetchFrom runs a fetch, and points HEAD where the host's does.
func (m mirror) fetchFrom(ctx context.Context, host listing, args []string) error {
	m.signsInFirst = host.tookToken
	err := m.download(ctx, args)
	if err != nil && m.signsInFirst {
		// The host may redirect a fetch though it did not redirect the listing.
		m.signsInFirst = false
		err = m.download(ctx, args)
	}
	if err != nil {
		return err
	}
	setHead := []string{"symbolic-ref", "--", "HEAD", host.mirrorHead()}
	if host.head == detached {
		setHead = []string{"update-ref", "--no-deref", "HEAD", detached}
	}
	_, err = output(m.command(ctx, setHead...))
	return err
}

func (m mirror) download(ctx context.Context, args []string) error {
	fetch := []string{"-c", "gc.autoDetach=false", "-c", "core.fsync=all", "fetch", "--quiet", "--no-write-fetch-head"}
	_, err := output(m.command(ctx, slices.Concat(fetch, args)...))
	return err
}

// extraHead reports whether Head is a ref that is mirrored only for those who work on it.
func (r Repo) extraHead() bool {
	return strings.HasPrefix(r.Head, "refs/") && !strings.HasPrefix(r.Head, heads) && ValidRef(r.Head)
}

// removeLeftovers removes what a power cut may have left: git's lock files, and the objects of pushes.
func (m mirror) removeLeftovers() {
	_ = filepath.WalkDir(m.dir, func(path string, _ fs.DirEntry, _ error) error {
		if name := filepath.Base(path); strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, incoming) {
			os.RemoveAll(path)
		}
		return nil
	})
}
