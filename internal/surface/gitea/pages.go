package gitea

import "parley/internal/domain/forge"

// pageSize is the contract's. The server's own pages are no larger.
const pageSize = 100

// pager picks one page from a list as that is read.
type pager[T any] struct {
	forge.Page[T]
	skip, size int
}

func newPager[T any](a *App, page int) *pager[T] {
	return &pager[T]{skip: (min(max(page, 1), 1<<20) - 1) * a.pageSize, size: a.pageSize}
}

// take reports whether it needs another item.
func (p *pager[T]) take(item T) bool {
	switch {
	case p.skip > 0:
		p.skip--
	case len(p.Items) == p.size:
		p.More = true
	default:
		p.Items = append(p.Items, item)
	}
	return !p.More
}

func pageOf[T any](a *App, all []T, page int) forge.Page[T] {
	p := newPager[T](a, page)
	for _, item := range all {
		p.take(item)
	}
	return p.Page
}
