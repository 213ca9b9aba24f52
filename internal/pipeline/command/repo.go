package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"parley/internal/gateway/git"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
)

var repo = command{
	name: "repo",
	args: "[remove|channel] [OWNER/NAME [BRANCH]]",
	does: "list this thread's repositories, add or remove one, or set the channel's",
	// Even the list needs the thread, since that says whether outsiders read the reply.
	acts: always,
	run:  runRepo,
}

// Where outsiders read, a reply names no repository and no pattern, and does not tell what the patterns match.
const (
	sayRepoUnlisted = "People from outside can read this thread, so its repositories are not listed. " +
		"!repo OWNER/NAME adds one that is known to be public."
	sayRepoIfPublic = "People from outside can read this thread. The next turn checks that repository out " +
		"only if this agent may use it, and it is known to be public."
	sayRepoGone = "That is off this thread's list, if it was added. Any folder that it has stays."
)

func runRepo(r running) (Result, error) {
	var words []string
	for word := range strings.FieldsSeq(r.Args) {
		words = append(words, strings.TrimRight(strings.Trim(word, "`*~\"'<>"), ".,"))
	}
	r.Agent.Repos = r.givenRepos()
	result, err := r.repoCommand(words)
	if refusal, refused := errors.AsType[repolist.Refusal](err); refused {
		return say("Nothing has changed: %s.", refusal)
	}
	return result, err
}

func (r running) repoCommand(words []string) (Result, error) {
	switch {
	case r.Message.Work.Fork:
		return say("This pull request comes from a fork, so it gets no other repository.")
	case len(words) == 0:
		return r.listRepos()
	case strings.EqualFold(words[0], "channel"):
		return r.channelRepo(words[1:])
	case strings.EqualFold(words[0], "remove") && len(words) == 2:
		return r.removeRepo(words[1])
	case strings.EqualFold(words[0], "remove"):
		return say("Say which one, as in !repo remove acme/app.")
	}
	return r.addRepo(words)
}

// nameAndBranch reads OWNER/NAME [BRANCH].
func nameAndBranch(words []string) (name, branch string, _ error) {
	if len(words) > 2 {
		return "", "", repolist.Refusal("give one repository and at most a branch, as in !repo acme/app main, " +
			"and send your request as a message of its own")
	}
	if len(words) == 2 {
		branch = words[1]
	}
	return words[0], branch, repolist.CheckBranch(branch)
}

func (r running) addRepo(words []string) (Result, error) {
	name, branch, err := nameAndBranch(words)
	if err != nil {
		return Result{}, err
	}
	asked, err := repolist.Ask(r.ctx, r.tx, r.Agent, r.Conversation.ID, name, branch)
	_, refused := errors.AsType[repolist.Refusal](err)
	switch {
	case r.Message.Public && (err == nil || refused) && !errors.Is(err, repolist.ErrFull):
		return say(sayRepoIfPublic)
	case err != nil:
		return Result{}, err
	case asked.Already && branch != "":
		return say("This thread has `%s` already. Ask the agent to change its branch.", asked.URL)
	case asked.Already:
		return say("This thread has `%s` already.", asked.URL)
	}
	return say("%s is checked out when the next turn begins.", describeRepo(asked.URL, branch))
}

func describeRepo(url, branch string) string {
	if branch == "" {
		return "`" + url + "`"
	}
	return fmt.Sprintf("`%s` at `%s`", url, strings.ReplaceAll(branch, "`", "'"))
}

func (r running) removeRepo(name string) (Result, error) {
	list, err := repolist.Load(r.ctx, r.tx.Queries, r.Conversation.ID)
	if err != nil {
		return Result{}, err
	}
	url, refusal := repolist.Find(r.Agent.RepoPatterns, list.URLs(r.Agent), name)
	added, listed := list.Current(r.Agent.RepoPatterns).Get(url)
	if listed {
		added.State = store.RepoRemoved
		if err := r.tx.ChangeRepo(r.ctx, r.Conversation.ID, "", added); err != nil {
			return Result{}, err
		}
	}
	switch {
	case r.Message.Public:
		return say(sayRepoGone)
	case refusal != nil:
		return Result{}, refusal
	case repolist.Among(r.Agent.Repos, url):
		return say("`%s` stays, since it is in the agent's `repos` or the thread is about it.", url)
	case !listed:
		return say("`%s` was not added to this thread.", url)
	case added.Dir != "":
		return say("`%s` is off this thread's list. Its folder `%s` stays.", url, added.Dir)
	}
	return say("`%s` is off this thread's list.", url)
}

func (r running) listRepos() (Result, error) {
	if r.Message.Public {
		return say(sayRepoUnlisted)
	}
	list, err := repolist.Load(r.ctx, r.tx.Queries, r.Conversation.ID)
	if err != nil {
		return Result{}, err
	}
	var lines []string
	for _, given := range r.Agent.Repos {
		lines = append(lines, describeRepo(given.URL, given.Branch))
	}
	for _, added := range list.Current(r.Agent.RepoPatterns) {
		switch {
		case repolist.Among(r.Agent.Repos, added.URL):
		case added.State == store.RepoAsked:
			lines = append(lines, describeRepo(added.URL, added.Branch)+", from the next turn")
		default:
			lines = append(lines, fmt.Sprintf("%s in `%s`", describeRepo(added.URL, added.Branch), added.Dir))
		}
	}
	usual, err := r.usualRepo()
	if err != nil {
		return Result{}, err
	}
	if _, had := list.Get(usual.URL); usual.URL != "" && !had {
		lines = append(lines, describeRepo(usual.URL, usual.Branch)+", the channel's default, from the next turn")
	}
	if len(lines) == 0 {
		lines = append(lines, "This thread has no repository.")
	}
	if len(r.Agent.RepoPatterns) > 0 {
		lines = append(lines, "!repo OWNER/NAME adds one that matches "+repolist.Patterns(r.Agent.RepoPatterns)+".")
	}
	return say("%s", strings.Join(lines, "\n"))
}

// givenRepos lists the repositories that the thread has without adding them. A thread about a repository that is not
// configured has none of the agent's.
func (r running) givenRepos() []git.Repo {
	subject := r.Message.Work.URL
	if subject == "" || slices.ContainsFunc(r.Agent.Repos, func(repo git.Repo) bool { return repo.Is(subject) }) {
		return r.Agent.Repos
	}
	own := []git.Repo{{URL: subject}}
	if _, matches := repolist.Match(r.Agent.RepoPatterns, subject); matches {
		return slices.Concat(r.Agent.Repos, own)
	}
	return own
}
