package gitea

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// AccountPattern matches an entry of Options.Accounts: a login or an id.
const AccountPattern = `^\w[\w.-]{0,99}$`

var repoName = regexp.MustCompile(`^\w[\w.-]*/\.*[\w-][\w.-]*$`)

// repo is a repository that is served, as it stands. Each call looks its repository up first, so a rename or a
// transfer counts at once.
type repo struct {
	*sdk.Repository
	owner string
}

// path is an address below the repository's own in the API.
func (r repo) path(format string, values ...any) string {
	return "/api/v1/repos/" + r.FullName + fmt.Sprintf(format, values...)
}

func (a *App) urlOf(r repo) string { return a.URL + "/" + r.FullName }

// nameIn gives "owner/name", or "" for an address elsewhere.
func (a *App) nameIn(address string) string {
	name, ours := strings.CutPrefix(strings.TrimSuffix(address, ".git"), a.URL+"/")
	if !ours || !repoName.MatchString(name) {
		return ""
	}
	return name
}

// Hosts implements surface.Forge.
func (a *App) Hosts(repository string) bool { return a.nameIn(repository) != "" }

func (a *App) repoAt(ctx context.Context, address string) (repo, error) {
	owner, name, ours := strings.Cut(a.nameIn(address), "/")
	if !ours {
		return repo{}, surface.Refusal("that repository is not on " + a.URL)
	}
	found, _, err := a.client(ctx).GetRepo(owner, name)
	if err != nil {
		return repo{}, err
	}
	return a.served(found)
}

func (a *App) repoByID(ctx context.Context, id int64) (repo, error) {
	found, _, err := a.client(ctx).GetRepoByID(id)
	if err != nil {
		return repo{}, err
	}
	return a.served(found)
}

// served fails unless the repository's owner is listed, since anyone can add the bot to a repository or an organisation
// of their own. The failure is Gone, as for a repository that the bot cannot see.
func (a *App) served(found *sdk.Repository) (repo, error) {
	if found.Owner == nil || !repoName.MatchString(found.FullName) {
		return repo{}, surface.Refusal("the server's answer is not a repository; check url")
	}
	if !surface.ListsAccount(a.Accounts, found.Owner.ID, found.Owner.UserName) {
		login := chat.Clip(found.Owner.UserName, 100)
		err := fmt.Errorf("the account %q is not served; to serve it, add it to %s.accounts", login, a.On)
		return repo{}, &surface.Error{Fault: surface.Gone, Err: err}
	}
	return repo{Repository: found, owner: found.Owner.UserName}, nil
}

// IssueToken implements surface.Forge. The server has no token for one repository or for reading alone, so the bounds
// are the gateway's, which is all that ever holds the token.
func (a *App) IssueToken(ctx context.Context, repository string, _ bool) (string, error) {
	if _, err := a.repoAt(ctx, repository); err != nil {
		return "", err
	}
	return a.Token, nil
}

// Revoke implements surface.Forge. The bot's token is all that was issued, and it must last.
func (*App) Revoke(context.Context, string) error { return nil }

// IsPublic implements surface.Forge.
func (a *App) IsPublic(ctx context.Context, repository string) (bool, error) {
	r, err := a.repoAt(ctx, repository)
	if err != nil || r.Private {
		return false, err
	}
	return a.openToAll(ctx, r)
}

// HasOutsiders implements surface.Forge.
func (a *App) HasOutsiders(ctx context.Context, repository string) (bool, error) {
	r, err := a.repoAt(ctx, repository)
	if err != nil {
		return false, err
	}
	who, err := a.readersOf(ctx, r)
	return who.outsiders, err
}

// openToAll asks for a repository as a visitor does. A repository's own setting does not tell, since its owner may be
// hidden or the server may require a sign-in.
func (a *App) openToAll(ctx context.Context, r repo) (bool, error) {
	reply, err := a.env.Do(ctx, surface.Call{Name: "read as a visitor", Method: http.MethodGet, URL: a.URL + r.path("")})
	if err != nil && surface.Classify(err).Temporary() {
		return false, err
	}
	return reply.Status == http.StatusOK && reply.Get("id").Int() == r.ID, nil
}

// readers says who can read a repository's threads.
type readers struct {
	// outsiders is set if people can who were not given the repository, and world if they need no account.
	outsiders, world bool
}

// readersOf counts every account on the server as an outsider, since the server may let anyone sign up.
func (a *App) readersOf(ctx context.Context, r repo) (readers, error) {
	// A private repository too can open its issues to visitors.
	visitors, err := a.openToAll(ctx, r)
	accounts := !r.Private && r.Owner.Visibility != sdk.VisibleTypePrivate
	return readers{outsiders: visitors || accounts, world: visitors && !r.Private}, err
}
