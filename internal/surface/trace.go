package surface

import (
	"context"

	"parley/internal/domain/forge"
)

// CommitTracer is a Forge that tells of failed checks. A check's delivery comes from CI, and does not reliably say
// whose commit it is about.
type CommitTracer interface {
	// Trace says how a commit came to a repository. branch is the one that CI has named, or "". It is only a hint, since
	// a fork's branch can have any name. Trace returns the zero Origin for a commit that it cannot place.
	Trace(ctx context.Context, repository, commit, branch string) (forge.Origin, error)
}

// WorkflowTokens is a Forge whose usual tokens cannot push a change to a workflow file.
type WorkflowTokens interface {
	// IssueWorkflowToken makes a token that can. Forge.Revoke ends it.
	IssueWorkflowToken(ctx context.Context, repository string) (token string, err error)
}
