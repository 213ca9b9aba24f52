package usage

import (
	"strings"

	"parley/internal/domain/chat"
)

// maxModel keeps a long name from crowding out the figures.
const maxModel = 40

// ModelName is what to call the model that answered: the name that was asked for if that is part of its own.
func ModelName(asked, answered string) string {
	if answered == "" || asked != "" && strings.Contains(answered, asked) {
		return chat.Clip(asked, maxModel)
	}
	return chat.Clip(strings.TrimPrefix(edition.ReplaceAllString(answered, ""), "claude-"), maxModel)
}
