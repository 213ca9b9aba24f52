package console

import (
	"parley/internal/domain/chat"
)

func showAllowed(v *visit) error {
	all, err := v.Ops.Allowed(v.ctx, v.by, v.conversationID())
	return v.showTab(frame{Title: "Allowed"}, allowedPage(v.by, v.conversationID(), all), err)
}

func allowHost(v *visit) error {
	_, err := v.Ops.Decide(v.ctx, v.by, v.value("approval"), chat.Decision{Action: chat.Allow})
	return v.then(threadPath(v.conversationID())+"/allowed", err)
}

func disallow(v *visit) error {
	err := v.Ops.Disallow(v.ctx, v.by, v.conversationID(), v.value("approval"))
	return v.then(threadPath(v.conversationID())+"/allowed", err)
}
