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

// writes reports whether a person can write to a repository, which no call of the server tells. Its list of who can be
// assigned an issue has the writers and every team's members, so that is exact unless a team only reads.
func (a *App) writes(ctx context.Context, r repo, who chat.Person) (bool, error) {
	writing, reading, err := a.teams(ctx, r)
	if err != nil {
		return false, err
	}
	if len(reading) == 0 {
		assignees, _, err := a.client(ctx).GetAssignees(r.owner, r.Name)
		return slices.ContainsFunc(assignees, func(user *sdk.User) bool { return a.is(who, user) }), err
	}
	for _, team := range writing {
		// Only a team's own members and the organisation's owners may ask.
		user, _, err := a.client(ctx).GetTeamMember(team.ID, who.Name)
		if err != nil && !isHidden(err) {
			return false, err
		}
		if err == nil && a.is(who, user) {
			return true, nil
		}
	}
	// Only the repository's administrators may ask this, and the answer leaves out what a team may write.
	found, _, err := a.client(ctx).CollaboratorPermission(r.owner, r.Name, who.Name)
	if err != nil && !isHidden(err) {
		return false, err
	}
	if found != nil && grantsWrite(found.Permission) && a.is(who, found.User) {
		return true, nil
	}
	a.env.Log.Info("someone does not count as a member", "who", who.ID, "why", cannotTellWriters(r, reading[0]))
	return false, nil
}

// is goes by the id, since a login can pass to someone else.
func (a *App) is(who chat.Person, user *sdk.User) bool {
	return user != nil && a.PersonID(user.ID) == who.ID
}

func grantsWrite(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

// teams sorts the teams that have a repository by whether they can write its code.
func (a *App) teams(ctx context.Context, r repo) (writing, reading []*sdk.Team, _ error) {
	teams, _, err := a.client(ctx).GetRepoTeams(r.owner, r.Name)
	if statusOf(err) == http.StatusMethodNotAllowed {
		// The owner is a user.
		return nil, nil, nil
	}
	for _, team := range teams {
		administers := team.Permission == sdk.AccessModeAdmin || team.Permission == sdk.AccessModeOwner
		if administers || grantsWrite(sdk.AccessMode(team.UnitsMap["repo.code"])) {
			writing = append(writing, team)
		} else {
			reading = append(reading, team)
		}
	}
	return writing, reading, err
}

func cannotTellWriters(r repo, reading *sdk.Team) string {
	return fmt.Sprintf("the team %q can only read %s, so the bot knows as writers only the members of its own teams, "+
		"and collaborators if it administers the repository; name anyone else in `allow`", reading.Name, r.FullName)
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
