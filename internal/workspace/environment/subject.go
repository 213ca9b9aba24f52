package environment

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
)

// subject is what an environment is of. The settings that it is built with are the agent's at the time, so a change to
// those leaves the last good base in place. Its JSON is stored, and has either a root or a tree.
type subject struct {
	Agent chat.AgentID `json:"agent"`
	// Machine tells apart the nodes whose bases are of no use to each other.
	Machine string       `json:"machine"`
	Root    *rootSubject `json:"root,omitempty"`
	Tree    *treeSubject `json:"tree,omitempty"`
}

type rootSubject struct {
	Image    string   `json:"image,omitempty"`
	Packages []string `json:"packages,omitempty"`
	// FromRepository is true if it was not the owner who named the image.
	FromRepository bool `json:"from_repository,omitempty"`
}

type treeSubject struct {
	Repos     []source `json:"repos,omitempty"`
	Outsiders bool     `json:"outsiders,omitempty"`
	Fork      bool     `json:"fork,omitempty"`
	// Foreign is true for a repository that the owner's setup script was not written for.
	Foreign bool `json:"foreign,omitempty"`
}

type source struct {
	URL string `json:"url"`
	Dir string `json:"dir"`
}

func (s subject) id() string { return digest(s)[:12] }

// digest sums up values that can be encoded as JSON.
func digest(values ...any) string {
	encoded, _ := json.Marshal(values) // they are texts, flags, and lists and maps of those
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// machine names the processor, and the kind of sandbox as far as a base could tell.
func (m *Manager) machine() string {
	switch {
	case m.Launcher.Remote:
		return runtime.GOARCH + ", Pods"
	case m.Launcher.Movable:
		return runtime.GOARCH
	default:
		return runtime.GOARCH + ", host paths"
	}
}

// rootOf reports false for a plan that runs on the host's system folders as they are.
func (m *Manager) rootOf(p Plan) (subject, bool) {
	root := rootSubject{
		Image:          p.Recipe.Image,
		Packages:       p.Recipe.Packages,
		FromRepository: p.Recipe.Image != p.Agent.Recipe.Image,
	}
	return subject{Agent: p.Agent.ID, Machine: m.machine(), Root: &root}, root.Image != "" || len(root.Packages) > 0
}

// treeOf reports false if there is nothing to build ahead for a plan.
func (m *Manager) treeOf(p Plan) (subject, bool) {
	var repos []git.Repo
	for _, c := range p.Fetched() {
		repos = append(repos, c.Repo)
	}
	return m.treeWith(p.Use, repos), !p.Agent.NoPrebuild && (len(repos) > 0 || len(p.Setup()) > 0)
}

func (m *Manager) treeWith(use Use, repos []git.Repo) subject {
	owners := m.Agents.Get()[use.Agent.ID]
	tree := treeSubject{
		Outsiders: use.Outsiders,
		Fork:      use.Fork,
		Foreign:   !use.Fork && len(use.Agent.Recipe.Setup) == 0 && len(owners.Recipe.Setup) > 0,
	}
	for _, repo := range repos {
		tree.Repos = append(tree.Repos, source{URL: repo.URL, Dir: repo.Dir})
	}
	return subject{Agent: use.Agent.ID, Machine: m.machine(), Tree: &tree}
}

// use narrows an agent as the threads of this tree have it.
func (t treeSubject) use(owners agent.Agent) Use {
	a := owners
	if t.Foreign {
		a = a.ForOtherRepository()
	}
	if t.Fork {
		a = a.ForFork()
	}
	if t.Outsiders {
		a = a.ForOutsiders()
	}
	a.Repos = nil
	for _, s := range t.Repos {
		a.Repos = append(a.Repos, configured(owners, git.Repo{URL: s.URL, Dir: s.Dir}))
	}
	return Use{Agent: a, Outsiders: t.Outsiders, Fork: t.Fork}
}

// treeSettings sums up what no base can be brought up to date with. A thread waits for a base that has these.
func (m *Manager) treeSettings(p Plan) string {
	var branches, hosts []string
	for _, c := range p.Fetched() {
		branches = append(branches, c.Tip.Branch)
	}
	for _, credential := range p.Agent.Credentials {
		hosts = append(hosts, credential.Host)
	}
	secrets := slices.Sorted(maps.Keys(p.Agent.Secrets))
	own := p.Agent.Recipe
	return digest(own.Setup, own.Env, p.Recipe.Image, p.Recipe.Packages, p.Agent.Mounts, secrets, hosts, branches)
}
