package git

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// usualPatience is how long a first fetch may take for its repository to count as small.
const usualPatience = 2 * time.Second

// firstFetch is the download of a repository's whole history. It is a job, so that it outlasts the turn that began it.
type firstFetch struct {
	// repo has the credentials, which a job's stored arguments must not.
	repo  Repo
	began time.Time
	// ended is closed when the job ends. filled ends if the job has made the mirror.
	ended      chan struct{}
	filled     context.Context
	markFilled context.CancelFunc
}

// awaitFirstFetch begins the first fetch of a repository that has no mirror, and gives it a short while.
// It returns nil unless the fetch is still under way then.
func (m *Mirrors) awaitFirstFetch(ctx context.Context, r Repo) *firstFetch {
	if m.Later == nil || m.of(r).exists() {
		return nil
	}
	fresh := &firstFetch{repo: r, began: time.Now(), ended: make(chan struct{})}
	fresh.filled, fresh.markFilled = context.WithCancel(context.Background())
	found, begun := m.firstFetches.LoadOrStore(r.URL, fresh)
	first := found.(*firstFetch)
	if !begun && m.Later(ctx, r.URL) != nil {
		// Those who wait then fetch for themselves.
		m.endFirstFetch(first)
	}
	select {
	case <-first.ended:
		return nil
	case <-ctx.Done():
		return nil
	case <-time.After(time.Until(first.began.Add(cmp.Or(m.patience, usualPatience)))):
		return first
	}
}

func (m *Mirrors) endFirstFetch(first *firstFetch) {
	if m.firstFetches.CompareAndDelete(first.repo.URL, first) {
		close(first.ended)
	}
}

// Fill is the job that Later adds. It downloads a repository's whole history.
func (m *Mirrors) Fill(ctx context.Context, url string) error {
	found, wanted := m.firstFetches.Load(url)
	if !wanted {
		// An earlier process added the job. The next to need the repository brings credentials, and adds another.
		return nil
	}
	first := found.(*firstFetch)
	defer m.endFirstFetch(first)
	host, err := m.list(ctx, first.repo)
	if err != nil {
		return fmt.Errorf("list %s: %w", url, err)
	}
	whole := m.of(first.repo)
	if err := m.bring(ctx, whole, host, whole.fetchAll(host)); err != nil {
		return fmt.Errorf("fetch %s: %w", url, err)
	}
	first.markFilled()
	return nil
}
