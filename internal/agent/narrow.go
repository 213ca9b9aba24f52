package agent

import "parley/internal/gateway/git"

// Reach finds a repository that the owner names, outright or by a pattern.
func (a Agent) Reach(url string) (git.Repo, bool) {
	for _, repo := range a.Repos {
		if repo.Is(url) {
			return repo, true
		}
	}
	for _, pattern := range a.RepoPatterns {
		if repo, matches := pattern.Match(url); matches {
			return repo, true
		}
	}
	return git.Repo{}, false
}

// ForOtherRepository leaves out the script and the services, which were written for the agent's own repositories.
func (a Agent) ForOtherRepository() Agent {
	a.Recipe.Setup = nil
	a.Recipe.Services = nil
	return a
}

// ForFork leaves out what would run a stranger's code unasked, and all that such code must not have.
func (a Agent) ForFork() Agent {
	a.Recipe.Setup = nil
	a.Recipe.Services = nil
	a.Secrets = nil
	a.Credentials = nil
	a.Servers = nil
	a.WebSearch = false
	return a
}

// KeepsSecretsFromOutsiders reports whether ForOutsiders leaves anything out.
func (a Agent) KeepsSecretsFromOutsiders() bool {
	return !a.SecretsWithOutsiders && len(a.Secrets)+len(a.Credentials) > 0
}

// ForOutsiders leaves out the secrets and the credentials, since an outsider's words may steer the agent, and outsiders
// read what it answers.
func (a Agent) ForOutsiders() Agent {
	if a.KeepsSecretsFromOutsiders() {
		a.Secrets = nil
		a.Credentials = nil
	}
	return a
}
