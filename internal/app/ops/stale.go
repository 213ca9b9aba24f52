package ops

import (
	"crypto/sha256"
	"fmt"

	"parley/internal/store"
)

// SettingsVersion changes with any of a room's settings. A form sends it back, so that a form that was opened before
// someone else's change cannot undo that change.
func SettingsVersion(r store.Room) string {
	if r.ID == "" {
		return "none"
	}
	texts := []string{r.Name, r.Icon, r.Description, r.Project, r.Intent, string(r.ReplyMode)}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", texts, r.Roster.V)))
}

func (set RoomSettings) checkFresh(stored store.Room) error {
	if set.Was == "" || set.Was == SettingsVersion(stored) {
		return nil
	}
	return refuse(Conflict, "these settings have changed since this page was opened; copy what you typed, and reload it")
}
