package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Check implements surface.Checker.
func (a *App) Check(ctx context.Context, _ []string) (string, error) {
	bot, err := a.bot(ctx)
	if err != nil {
		return "", fmt.Errorf("%w; check url, and that the token has the scopes %s", surface.Classify(err), Scopes)
	}
	version, _, err := a.client(ctx).ServerVersion()
	if err != nil {
		return "", err
	}
	found := fmt.Sprintf("@%s on version %s", chat.Clip(bot.UserName, 80), chat.Clip(version, 80))
	var problems []error
	if bot.IsAdmin {
		problems = append(problems, errors.New("the token is a server administrator's; make an account for the bot"))
	}
	if root, _ := strings.CutSuffix(bot.HTMLURL, "/"+url.PathEscape(bot.UserName)); root != "" && root != a.URL {
		problems = append(problems, fmt.Errorf("the server calls itself %s; give that as url", chat.Clip(root, 200)))
	}

	var writable []repo
	var ignored []string
	err = eachPaged(ctx, a, "/api/v1/user/repos?", func(listed sdk.Repository) bool {
		r, err := a.served(&listed)
		if err != nil && listed.Owner != nil && !slices.Contains(ignored, listed.Owner.UserName) {
			ignored = append(ignored, listed.Owner.UserName)
		}
		if err == nil && r.Permissions != nil && r.Permissions.Push {
			writable = append(writable, r)
		}
		return true
	})
	if err != nil {
		return found, fmt.Errorf("%w; the token needs the scopes %s", err, Scopes)
	}
	if len(ignored) > 0 {
		names := chat.Clip(strings.Join(ignored, ", "), 500)
		found += "; added to repositories of accounts that are not in accounts, and so are ignored: " + names
	}
	if len(writable) == 0 {
		const none = "the bot can write to no repository of accounts; add it to a team or a repository"
		problems = append(problems, errors.New(none))
		return found, errors.Join(problems...)
	}
	problems = append(problems, a.checkScopes(ctx, writable[0]))
	return found + a.checkTeams(ctx, writable), errors.Join(problems...)
}

// Scopes are what the token needs.
const Scopes = "write:repository, write:issue, read:user and read:organization"

// checkScopes makes writes that can change nothing. The server looks at a token's scopes before all else, and shows
// them to no token.
func (a *App) checkScopes(ctx context.Context, r repo) error {
	client := a.client(ctx)
	_, forIssues := client.DeleteIssueCommentReaction(r.owner, r.Name, 0, "eyes")
	_, forCode := client.DeletePullReview(r.owner, r.Name, 0, 0)
	for _, err := range []error{forIssues, forCode} {
		if err != nil && surface.Classify(err).Fault == surface.Unauthorized {
			return errors.New("the token lacks a scope; make one with " + Scopes)
		}
	}
	return nil
}

// checkTeamsFor bounds the look at each repository's teams.
const checkTeamsFor = 5 * time.Second

// checkTeams describes the first repository on which not every writer counts as a member.
func (a *App) checkTeams(ctx context.Context, repos []repo) string {
	ctx, cancel := context.WithTimeout(ctx, checkTeamsFor)
	defer cancel()
	for _, r := range repos {
		_, reading, err := a.teams(ctx, r)
		if err != nil {
			break
		}
		if len(reading) > 0 {
			return "; " + cannotTellWriters(r, reading[0])
		}
	}
	return ""
}
