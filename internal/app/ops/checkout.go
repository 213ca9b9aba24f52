package ops

import (
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/diff"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/changes"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
	"parley/internal/workspace/sandbox"
)

const (
	// CheckoutFor bounds packing and sending a working tree, which takes one of a node's few places for a restore.
	CheckoutFor = 30 * time.Minute
	// maxHandedOut is how many of the trees that people have taken are remembered.
	maxHandedOut = 400
)

// Checkout writes an archive of a conversation's commits and uncommitted work, as its last turn left them. It calls
// begin for the writer once nothing is left to refuse.
//
// Nothing in git's objects can be masked, so it is only for those who could have the agent send them the same.
func (s *Service) Checkout(ctx context.Context, by Caller, id chat.ConversationID, begin func() io.Writer) error {
	c, err := s.Visits.speakable(ctx, by, id)
	if err != nil {
		return err
	}
	a := s.Agents.Get()[c.Agent]
	ctx, cancel := context.WithTimeout(ctx, CheckoutFor)
	defer cancel()
	err = s.inspectSaved(ctx, id, func(box sandbox.Box) error {
		export, err := changes.Pack(ctx, box)
		if err != nil {
			return err
		}
		for i, clone := range export.Clones {
			export.Clones[i].Origin = safeOrigin(a, clone.Origin)
		}
		if err := s.recordCheckout(ctx, by, id, export.Clones); err != nil {
			return err
		}
		return export.Write(ctx, begin())
	})
	if errors.Is(err, changes.ErrTooManyRepositories) {
		return refuse(Conflict, "nothing was checked out, since %v", err)
	}
	return explainTree(err, "nothing was checked out")
}

var remoteAddress = regexp.MustCompile(`^(https://|ssh://(\w+@)?|\w+@)\w[\w.-]*(:\d+)?[:/][\w./~-]+$`)

// safeOrigin leaves out an address that the agent may have chosen so that a push would run something.
func safeOrigin(a agent.Agent, origin string) string {
	_, matches := repolist.Match(a.RepoPatterns, origin)
	configured := slices.ContainsFunc(a.Repos, func(repo git.Repo) bool { return repo.Is(origin) })
	if matches || configured || remoteAddress.MatchString(origin) {
		return origin
	}
	return ""
}

// recordCheckout lets the conversation's later turns look for the person's push, and know the work that it builds on.
func (s *Service) recordCheckout(ctx context.Context, by Caller, id chat.ConversationID, clones []diff.Clone) error {
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		c, err := tx.GetConversation(ctx, id)
		if err != nil {
			return err
		}
		trees := strings.Fields(c.HandedOut)
		for _, clone := range clones {
			if diff.IsObjectID(clone.Tree) && !slices.Contains(trees, clone.Tree) {
				trees = append(trees, clone.Tree)
			}
		}
		if err := tx.SetHandedOut(ctx, id, strings.Join(trees[max(len(trees)-maxHandedOut, 0):], " ")); err != nil {
			return err
		}
		return tx.Audit(ctx, by.audited(), store.CheckedOut, string(id), "")
	})
}
