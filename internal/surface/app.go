package surface

import (
	"cmp"
	"maps"
	"slices"

	"parley/internal/domain/chat"
)

// App is an agent's presence on a surface.
type App struct {
	ID      chat.AppID
	Agent   chat.AgentID
	On      chat.Surface
	Surface Surface
	// Watch lists the channels on whose roster the agent is, by id or by name.
	Watch []string
}

// Apps holds every configured app.
type Apps map[chat.AppID]App

// Sorted lists the apps by id, with the rooms last.
func (all Apps) Sorted() []App {
	rank := func(app App) int {
		if app.On == chat.Rooms {
			return 1
		}
		return 0
	}
	return slices.SortedFunc(maps.Values(all), func(a, b App) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.ID, b.ID))
	})
}

// Forge finds an agent's app on a repository's host.
func (all Apps) Forge(a chat.AgentID, repository string) (Forge, bool) {
	app, ok := all.ForgeApp(a, repository)
	return app.Forge, ok
}

// ForgeApp is an app whose surface is a forge.
type ForgeApp struct {
	App
	Forge
}

// ForgeApp is Forge, for a caller that also posts there or asks who people are.
func (all Apps) ForgeApp(a chat.AgentID, repository string) (ForgeApp, bool) {
	for _, app := range all {
		if forge, ok := app.Surface.(Forge); ok && app.Agent == a && forge.Hosts(repository) {
			return ForgeApp{App: app, Forge: forge}, true
		}
	}
	return ForgeApp{}, false
}

// Locators lists the apps through which an agent can begin a thread, in the order in which to try them.
func (all Apps) Locators(a chat.AgentID, first chat.AppID) (found []App) {
	for _, app := range all.Sorted() {
		if _, ok := app.Surface.(Locator); !ok {
			continue
		}
		if app.ID == first {
			found = slices.Insert(found, 0, app)
		} else if app.Agent == a {
			found = append(found, app)
		}
	}
	return found
}

// HasForge reports whether an agent has an app on any forge.
func (all Apps) HasForge(a chat.AgentID) bool {
	for _, app := range all {
		if _, isForge := app.Surface.(Forge); isForge && app.Agent == a {
			return true
		}
	}
	return false
}
