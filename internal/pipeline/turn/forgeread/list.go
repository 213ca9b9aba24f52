package forgeread

import (
	"context"
	"fmt"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// list gives one page of a list. An entry is written out only if the reader gets that far, and an empty one is skipped.
type list func(ctx context.Context, page int) (forge.Page[entry], error)

type entry func() string

// pages gives one page of something that a forge lists.
type pages[T any] func(ctx context.Context, page int) (forge.Page[T], error)

// of binds one of a forge's lists to an item.
func of[T any](item forge.Item, get func(context.Context, forge.Item, int) (forge.Page[T], error)) pages[T] {
	return func(ctx context.Context, page int) (forge.Page[T], error) { return get(ctx, item, page) }
}

// only is a list of one page.
func only[T any](items ...T) pages[T] {
	return func(context.Context, int) (forge.Page[T], error) { return forge.Page[T]{Items: items}, nil }
}

// each visits the items in order, until visit returns false.
func (get pages[T]) each(ctx context.Context, visit func(T) bool) error {
	for number := 1; ; number++ {
		page, err := get(ctx, number)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			if !visit(item) {
				return nil
			}
		}
		if !page.More {
			return nil
		}
	}
}

// written makes a list with an entry for each item.
func (get pages[T]) written(write func(context.Context, T) string) list {
	return func(ctx context.Context, number int) (forge.Page[entry], error) {
		page, err := get(ctx, number)
		entries := forge.Page[entry]{More: page.More}
		for _, item := range page.Items {
			entries.Items = append(entries.Items, func() string { return write(ctx, item) })
		}
		return entries, err
	}
}

// cursor is a place in some lists: a byte of an entry, on a page of one list. The zero cursor is their beginning.
type cursor struct{ list, page, entry, offset uint32 }

const cursorFormat = "%d.%d.%d.%d"

func (c cursor) String() string { return fmt.Sprintf(cursorFormat, c.list, c.page, c.entry, c.offset) }

var errFrom = surface.Refusal("from must be as an earlier result gave it, or be left out")

func parseCursor(from string) (c cursor, _ error) {
	if from == "" {
		return c, nil
	}
	_, err := fmt.Sscanf(from, cursorFormat, &c.list, &c.page, &c.entry, &c.offset)
	if err != nil || c.String() != from {
		return c, errFrom
	}
	return c, nil
}

// piece reads lists in order from a cursor on. none is the note for lists that have nothing.
func piece(ctx context.Context, from, none string, lists ...list) (Piece, error) {
	return pieceOf(ctx, MaxPiece, from, none, lists...)
}

func pieceOf(ctx context.Context, room int, from, none string, lists ...list) (Piece, error) {
	at, err := parseCursor(from)
	if err != nil {
		return Piece{}, err
	}
	text, next, err := fill(ctx, at, room, lists...)
	switch {
	case err != nil:
		return Piece{}, err
	case next != nil:
		return Piece{Text: text, Notes: []string{fmt.Sprintf(sayMore, next)}}, nil
	case text == "" && from != "":
		return Piece{Notes: []string{"There is no more."}}, nil
	case text == "":
		return Piece{Notes: []string{none}}, nil
	}
	return Piece{Text: text}, nil
}

const sayMore = `It is cut here. For the rest, repeat the call with from "%s".`

// fill writes out entries until room is used up. next is where the rest begins, or nil if there is none.
func fill(ctx context.Context, at cursor, room int, lists ...list) (text string, next *cursor, _ error) {
	var out strings.Builder
	for int(at.list) < len(lists) {
		page, err := lists[at.list](ctx, int(at.page)+1)
		if err != nil {
			return "", nil, err
		}
		for int(at.entry) < len(page.Items) {
			whole := page.Items[at.entry]()
			rest := whole[min(int(at.offset), len(whole)):]
			if left := room - out.Len(); len(rest) > left {
				// An entry that the next piece can hold whole is not split.
				if len(rest) > room {
					taken := cutAt(rest, left)
					out.WriteString(rest[:taken])
					at.offset += uint32(taken)
				}
				return out.String(), &at, nil
			}
			out.WriteString(rest)
			at = cursor{list: at.list, page: at.page, entry: at.entry + 1}
		}
		if page.More {
			at = cursor{list: at.list, page: at.page + 1}
		} else {
			at = cursor{list: at.list + 1}
		}
	}
	return out.String(), nil, nil
}

// cutAt finds where to cut a text that is longer than limit: after a line if one ends near there, and else between
// characters.
func cutAt(text string, limit int) int {
	if end := strings.LastIndexByte(text[:limit], '\n') + 1; end > limit/2 {
		return end
	}
	return chat.CharStart(text, limit)
}
