package giteatest

import (
	"crypto/rand"
	"net/http"
	"sync"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/chat"
	"parley/internal/surface/gitea"
	"parley/test/forgetest"
)

// Bot is the account of the app that Server.App describes.
const Bot forgetest.User = "echo"

// WebhookSecret signs the deliveries of each Host.Hook.
const WebhookSecret = "dummy-webhook-secret"

// accounts are made when they are first named.
type accounts struct {
	mu     sync.Mutex
	byName map[forgetest.User]account
}

type account struct {
	id    int64
	token string
}

// account has a token with every scope, except that Bot's has those which the docs ask for.
func (s *Server) account(name forgetest.User) account {
	s.t.Helper()
	s.accounts.mu.Lock()
	defer s.accounts.mu.Unlock()
	if known, ok := s.accounts.byName[name]; ok {
		return known
	}
	user, _, err := s.Admin().AdminCreateUser(sdk.CreateUserOption{
		Username: string(name), Email: string(name) + "@example.com", Password: password, MustChangePassword: new(false),
	})
	must(s.t, err)
	scopes := []sdk.AccessTokenScope{"all"}
	if name == Bot {
		scopes = []sdk.AccessTokenScope{"write:repository", "write:issue", "read:user", "read:organization"}
	}
	made := account{id: user.ID, token: s.NewToken(name, scopes...)}
	s.accounts.byName[name] = made
	return made
}

// NewToken makes another token for an account that is there.
func (s *Server) NewToken(of forgetest.User, scopes ...sdk.AccessTokenScope) string {
	s.t.Helper()
	client := s.client(sdk.SetBasicAuth(string(of), password))
	made, _, err := client.CreateAccessToken(sdk.CreateAccessTokenOption{Name: rand.Text(), Scopes: scopes})
	must(s.t, err)
	return made.Token
}

func (s *Server) client(signIn sdk.ClientOption) *sdk.Client {
	client, err := sdk.NewClient(s.URL, sdk.SetHTTPClient(s.Client), sdk.SetGiteaVersion(""), signIn)
	must(s.t, err)
	return client
}

// Admin calls the API as User.
func (s *Server) Admin() *sdk.Client { return s.client(sdk.SetToken(s.token)) }

// As calls the API as a user, whom it makes if need be.
func (s *Server) As(user forgetest.User) *sdk.Client {
	s.t.Helper()
	return s.client(sdk.SetToken(s.account(user).token))
}

// App describes Bot as an app that serves the organisation.
func (s *Server) App() gitea.Options {
	s.t.Helper()
	return gitea.Options{
		On: gitea.Name, URL: s.URL, Token: s.account(Bot).token, WebhookSecret: WebhookSecret, Accounts: []string{s.org},
		CheckingTakes: gitea.CheckingTakes,
	}
}

// PersonID is how the surface knows a user.
func (s *Server) PersonID(of forgetest.User) chat.PersonID {
	s.t.Helper()
	return gitea.Options{URL: s.URL}.PersonID(s.account(of).id)
}

// get reads an answer as User, for what the SDK cannot ask.
func (s *Server) get(path string) []byte {
	s.t.Helper()
	return s.API(http.MethodGet, path, "")
}
