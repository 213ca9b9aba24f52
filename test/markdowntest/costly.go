package markdowntest

import (
	"fmt"
	"strings"
)

// Costly returns answers of about this size on which a parser with no limits spends more than linear time or memory.
func Costly(size int) map[string]string {
	fill := func(piece string, bytes int) string { return strings.Repeat(piece, bytes/len(piece)) }
	var stairs, definitions strings.Builder
	for i := 0; stairs.Len() < size; i++ {
		stairs.WriteString(strings.Repeat("  ", i) + "- a\n")
	}
	for i := 0; definitions.Len() < size; i++ {
		fmt.Fprintf(&definitions, "[%d]: b\n", i)
	}
	return map[string]string{
		"quotes":          fill(">", size),
		"lists":           fill("- ", size) + "@a",
		"stairs":          stairs.String(),
		"blank lines":     fill("- ", 400) + "@a" + fill("\n", size) + "a",
		"brackets":        fill("[", size/2) + "@" + fill("]", size/2),
		"open links":      fill("@[a](", size),
		"many paragraphs": fill(fill("[a](", 780)+"@\n\n", size),
		"open images":     fill("![", size),
		"empty images":    fill("![](", size),
		"emphasis":        fill("*a_ @", size),
		"nested emphasis": fill("*a ", size/2) + fill("a* ", size/2),
		"words":           fill("a_", size),
		"comments":        "@" + fill("<!--", size),
		"short lines":     fill("@\n", size),
		"links in lines":  fill("[a](b)\n", size),
		"definitions":     definitions.String(),
		"references":      fill("[a]: https://"+fill("x", 10_000)+"\n\n"+fill("[a]\n\n", 15_000), size),
		"long link":       fill("["+fill("*a* ", 1200)+"](https://"+fill("x", 20_000)+")\n\n", size),
		"escaped pipes":   "@|b\n-|-\n" + fill("`\\|`|\n", size),
		"wide table":      fill("|a", size/8) + "\n" + fill("|-", size/8) + "\n" + fill("a\n", size/2),
		"fences":          fill("```\n@\n```\n", size),
		"highlighting":    fill("```c\n"+fill("a ", 16_000)+"\n```\n", size),
		"prose":           fill("A **plain** sentence, with `code` and [a link](https://example.com) for @ana.\n\n", size),
	}
}
