package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// person reads a user. The server marks no account as a bot, but its own have ids below 1: Actions, and the ghost that
// stands for a deleted user.
func (a *App) person(self body.App, user *sdk.User) chat.Person {
	if user == nil {
		return chat.Person{ID: a.PersonID(-1), Name: "Ghost", Bot: true}
	}
	id := a.PersonID(user.ID)
	return chat.Person{ID: id, Name: user.UserName, Bot: user.ID < 1 || id == self.ID}
}

// userID undoes PersonID. It is 0 for a person of another server.
func (a *App) userID(who chat.PersonID) int64 {
	digits, ours := strings.CutSuffix(string(who), "@"+a.server())
	if !ours {
		return 0
	}
	id, _ := strconv.ParseInt(digits, 10, 64)
	return id
}

// Person implements surface.Directory. A member is someone who can write to the repository.
func (a *App) Person(ctx context.Context, in chat.Address, who chat.Person) (chat.Person, error) {
	self, err := a.self(ctx)
	if err != nil {
		return who, err
	}
	if who.ID == self.ID {
		return chat.Person{ID: who.ID, Name: self.Login, Bot: true}, nil
	}
	who.Member = false
	if who.Bot || who.Name == "" || a.userID(who.ID) < 1 {
		return who, nil
	}
	who.Member, err = a.writers.Get(in.Thread.Channel+" "+string(who.ID), 5*time.Minute, func() (bool, error) {
		r, err := a.repoByID(ctx, viaOf(in).Repo)
		if err != nil {
			return false, err
		}
		return a.writes(ctx, r, who)
	})
	return who, err
}

// writes reports whether a person can write to a repository. The server tells a person's permission only to the
// repository's administrators. To others it lists who can be assigned an issue: the writers, and every team's members.
func (a *App) writes(ctx context.Context, r repo, who chat.Person) (bool, error) {
	id := a.userID(who.ID)
	if r.Permissions != nil && r.Permissions.Admin {
		found, _, err := a.client(ctx).CollaboratorPermission(r.owner, r.Name, who.Name)
		if statusOf(err) == http.StatusNotFound {
			return false, nil
		}
		if err != nil || found == nil {
			return false, err
		}
		// A login can pass to someone else.
		return grantsWrite(found.Permission) && found.User != nil && found.User.ID == id, nil
	}
	team, err := a.readingTeam(ctx, r)
	if err != nil {
		return false, err
	}
	if team != "" {
		a.env.Log.Warn("nobody counts as a member", "err", cannotTellWriters(r, team))
		return false, nil
	}
	assignees, _, err := a.client(ctx).GetAssignees(r.owner, r.Name)
	return slices.ContainsFunc(assignees, func(user *sdk.User) bool { return user.ID == id }), err
}

func grantsWrite(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

// readingTeam names a team that has the repository and cannot write its code, or gives "".
func (a *App) readingTeam(ctx context.Context, r repo) (string, error) {
	teams, _, err := a.client(ctx).GetRepoTeams(r.owner, r.Name)
	if statusOf(err) == http.StatusMethodNotAllowed {
		// The owner is a user.
		return "", nil
	}
	for _, team := range teams {
		administers := team.Permission == sdk.AccessModeAdmin || team.Permission == sdk.AccessModeOwner
		if !administers && !grantsWrite(sdk.AccessMode(team.UnitsMap["repo.code"])) {
			return team.Name, nil
		}
	}
	return "", err
}

func cannotTellWriters(r repo, team string) error {
	return fmt.Errorf("the team %q can only read %s, and the bot cannot tell its members from writers; "+
		"make the bot an administrator of the repository, or name people in `allow`", team, r.FullName)
}

// Committer implements surface.Forge.
func (a *App) Committer(ctx context.Context, _ string) (forge.Author, error) {
	user, err := a.bot(ctx)
	if err != nil {
		return forge.Author{}, err
	}
	return forge.Author{Name: user.UserName, Email: user.Email}, nil
}

// CoAuthor implements surface.Forge.
func (a *App) CoAuthor(ctx context.Context, repository string, who chat.PersonID) (forge.Author, error) {
	id := a.userID(who)
	if id < 1 {
		return forge.Author{}, surface.Refusal("that person is not a user of " + a.URL)
	}
	r, err := a.repoAt(ctx, repository)
	if err != nil {
		return forge.Author{}, surface.RefuseGone(err)
	}
	users, _, err := a.client(ctx).SearchUsers(sdk.SearchUsersOption{UID: id})
	if err != nil {
		return forge.Author{}, surface.RefuseGone(err)
	}
	if len(users) != 1 || users[0].ID != id {
		return forge.Author{}, surface.Refusal("the bot cannot see that user")
	}
	domain, err := a.noReplyDomain(ctx, r)
	login := users[0].UserName
	return forge.Author{Name: login, Email: strings.ToLower(login) + "@" + domain}, surface.RefuseGone(err)
}

// noReplyDomain is the domain of the addresses that hide people's own. No call gives that setting, but a comment's
// author always has such an address. Where nobody has commented yet, it is the server's default.
func (a *App) noReplyDomain(ctx context.Context, r repo) (string, error) {
	root, err := url.Parse(a.URL)
	if err != nil {
		return "", err
	}
	first := sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{PageSize: 1}}
	comments, _, err := a.client(ctx).ListRepoIssueComments(r.owner, r.Name, first)
	if err != nil {
		return "", err
	}
	var domain string
	if len(comments) > 0 && comments[0].Poster != nil {
		_, domain, _ = strings.Cut(comments[0].Poster.Email, "@")
	}
	return cmp.Or(domain, "noreply."+root.Hostname()), nil
}
