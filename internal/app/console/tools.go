package console

import (
	"slices"

	"parley/internal/app/ops"
)

// maxDrawnTools is how many bytes of one turn's tool calls a page shows.
const maxDrawnTools = 1 << 20

// newestTools returns as many of the last calls as a page shows.
func newestTools(all []ops.Tool) []ops.Tool {
	size := 0
	for i, tool := range slices.Backward(all) {
		size += tool.Size()
		if size > maxDrawnTools {
			return all[i+1:]
		}
	}
	return all
}

func toolTone(tool ops.Tool) string {
	if tool.Failed {
		return "bad"
	}
	return ""
}
