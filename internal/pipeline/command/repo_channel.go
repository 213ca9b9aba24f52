package command

import (
	"strings"

	"parley/internal/people/account"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
)

// channelRepo shows, sets or clears the repository that the agent's threads in this channel get.
func (r running) channelRepo(words []string) (Result, error) {
	c := r.Conversation
	if c.Channel == "" {
		return say("This conversation is in no channel. Name its repositories with --repo, or with `repos` in the API.")
	}
	if len(words) == 0 {
		return r.showChannelRepo()
	}
	operator, err := r.is(account.Operator)
	if err != nil {
		return Result{}, err
	}
	if !operator && !r.Message.Direct {
		return say("Only an operator can change a channel's repository. If you are one, send !link first.")
	}
	if len(words) == 1 && strings.EqualFold(words[0], "none") {
		if err := r.tx.DeleteChannelRepo(r.ctx, c.Surface, c.Channel, c.Agent); err != nil {
			return Result{}, err
		}
		return say("This channel has no default repository. Threads that have it keep it.")
	}
	return r.setChannelRepo(words)
}

func (r running) setChannelRepo(words []string) (Result, error) {
	name, branch, err := nameAndBranch(words)
	if err != nil {
		return Result{}, err
	}
	url, err := repolist.Find(r.Agent.RepoPatterns, nil, name)
	if err != nil && r.Message.Public {
		return Result{}, repolist.Refusal("give the OWNER/NAME or the address of a repository that this agent may use")
	}
	if err != nil {
		return Result{}, err
	}
	c := r.Conversation
	err = r.tx.SetChannelRepo(r.ctx, store.SetChannelRepoParams{
		Surface: c.Surface, Channel: c.Channel, Agent: c.Agent, URL: url, Branch: branch,
	})
	if err != nil {
		return Result{}, err
	}
	if r.Message.Public {
		return say("That is this channel's default. People from outside can read here, " +
			"so threads get it only while it is known to be public.")
	}
	return say("%s's threads in this channel get %s, from their next turn.", r.Agent.Handle, describeRepo(url, branch))
}

func (r running) showChannelRepo() (Result, error) {
	usual, err := r.usualRepo()
	switch {
	case err != nil:
		return Result{}, err
	case r.Message.Public:
		return say(sayRepoUnlisted)
	case usual.URL == "":
		return say("This channel has no default repository. Set one with !repo channel OWNER/NAME.")
	}
	return say("This channel's default is %s. Clear it with !repo channel none.", describeRepo(usual.URL, usual.Branch))
}

// usualRepo is the channel's default. It is zero if there is none, or if no pattern matches it any more.
func (r running) usualRepo() (store.GetChannelRepoRow, error) {
	c := r.Conversation
	usual, err := r.tx.GetChannelRepo(r.ctx, c.Surface, c.Channel, c.Agent)
	if err != nil && !store.NotFound(err) {
		return usual, err
	}
	if _, matches := repolist.Match(r.Agent.RepoPatterns, usual.URL); !matches {
		return store.GetChannelRepoRow{}, nil
	}
	return usual, nil
}
