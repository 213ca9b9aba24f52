package console

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"parley/internal/domain/money"
)

// sentence gives an error's words a capital and a full stop.
func sentence(say string) string {
	first, size := utf8.DecodeRuneInString(say)
	if say == "" {
		return ""
	}
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(say[size:], ".") + "."
}

func counted[N int | int64](n N, one, several string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", several)
}

func dollars(d float64) string { return money.Dollars(d).String() }

func spaced[T ~string](word T) string { return strings.ReplaceAll(string(word), "_", " ") }

// withQuery adds pairs of names and values to a path.
func withQuery(path string, pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	return path + "?" + query.Encode()
}
