package markdown

import (
	"strings"
	"testing"

	table "github.com/yuin/goldmark/extension/ast"
)

func TestSHOW6ATableCostsNoMoreThanItsText(t *testing.T) {
	head := strings.Repeat("|a", 300) + "\n" + strings.Repeat("|-", 300) + "\n"
	for text, want := range map[string]bool{head + "x\n": true, head + strings.Repeat("x\n", 300): false} {
		if got := Parse(text).FirstChild().Kind() == table.KindTable; got != want {
			t.Errorf("%d bytes: a table is %v, want %v", len(text), got, want)
		}
	}
}
