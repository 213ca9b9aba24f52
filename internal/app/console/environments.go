package console

import (
	"net/url"
	"slices"

	"parley/internal/app/resource"
)

func environmentPath(id string) string { return "/environments/" + url.PathEscape(id) }

// environmentTones are the badges' tones for an environment's states.
var environmentTones = map[string]string{"building": "busy", "failed": "bad", "ready": "good"}

func environments(v *visit) error {
	all, err := v.Ops.Environments.List(v.ctx, v.by)
	v.reloadWhileBuilding(all.Environments...)
	return v.show(frame{Title: "Environments"}, environmentsPage(all.Environments), err)
}

func showEnvironment(v *visit) error {
	e, err := v.Ops.Environments.Get(v.ctx, v.by, v.path("environment"))
	v.reloadWhileBuilding(e)
	return v.show(frame{Title: "Environment"}, environmentPage(e), err)
}

func rebuildEnvironment(v *visit) error {
	e, err := v.Ops.Environments.Rebuild(v.ctx, v.by, v.path("environment"))
	return v.then(environmentPath(e.ID), err)
}

// reloadWhileBuilding has the browser load the page again shortly, so that a build's outcome shows by itself.
func (v *visit) reloadWhileBuilding(shown ...resource.Environment) {
	if slices.ContainsFunc(shown, func(e resource.Environment) bool { return e.Building }) {
		v.w.Header().Set("Refresh", "3")
	}
}
