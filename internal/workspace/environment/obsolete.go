package environment

import (
	"context"
	"errors"

	"parley/internal/agent"
)

// errObsolete means that the owner has changed a build's settings, perhaps because the build hangs.
var errObsolete = errors.New("the agent's settings have changed")

// watchSettings returns errObsolete once the build would go otherwise if it began again, and nil when ctx ends.
func (b *build) watchSettings(ctx context.Context) error {
	settings := func(a agent.Agent) string {
		r := a.Recipe
		if b.row.subject.Root != nil {
			return digest(a.ID, r.Image, r.Packages, a.Network)
		}
		return digest(a.ID, r.Image, r.Packages, a.Network, r.Setup, r.Env, a.Mounts, a.Secrets, a.Credentials,
			a.Repos, a.RepoPatterns, a.NoPrebuild, a.SecretsWithOutsiders)
	}
	for {
		agents, changed := b.Agents.Watch()
		if settings(agents[b.agent.ID]) != settings(b.agent) {
			return errObsolete
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}
