package ops

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
)

// addRepos adds the repositories that a request names to a conversation, whose next turn checks them out.
func addRepos(ctx context.Context, tx *store.Tx, a agent.Agent, id chat.ConversationID, names []string) error {
	if len(names) > repolist.Max {
		return refuse(Invalid, "it names %d repositories, and the limit is %d", len(names), repolist.Max)
	}
	for _, named := range names {
		name, branch, _ := strings.Cut(strings.TrimSpace(named), "#")
		_, err := repolist.Ask(ctx, tx, a, id, name, branch)
		if refusal, refused := errors.AsType[repolist.Refusal](err); refused {
			return refuse(Invalid, "%s", refusal)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reposDigest tells one request's repositories from another's. The names are not stored, since an address may hold a
// password.
func reposDigest(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", names)))
}
