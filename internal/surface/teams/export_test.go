package teams

import (
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// Read gives the content of an activity.
func (a *App) Read(activity []byte) (m chat.Inbound) {
	a.activityContent(gjson.ParseBytes(activity)).fill(&m)
	return m
}
