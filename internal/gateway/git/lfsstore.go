package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
)

// lfsStore is a repository's Git LFS server, as seen from outside the sandbox.
type lfsStore struct {
	mirrors *Mirrors
	repo    Repo
	// api is the server's root, and the headers that sign in there.
	api action
}

// noStore is the code of an error that says that a repository has no store.
const noStore = http.StatusNotImplemented

// lfsStoreOf finds the store by the repository's configured URL alone. operation is "download" or "upload".
func (m *Mirrors) lfsStoreOf(ctx context.Context, r Repo, operation string) (store lfsStore, err error) {
	store = lfsStore{mirrors: m, repo: r}
	switch a := parseAddress(r.URL); {
	case a.isHTTP():
		store.api.Href = r.usualStore()
	case a.scheme == "ssh":
		store.api, err = authenticateOverSSH(ctx, r, operation)
	default:
		err = &lfsError{noStore, "Git LFS works only for a repository with an HTTPS or SSH address."}
	}
	return store, err
}

func (r Repo) usualStore() string { return r.prefix() + ".git/info/lfs" }

// authenticateFor bounds the call to git-lfs-authenticate.
const authenticateFor = time.Minute

var plainPath = regexp.MustCompile(`^[\w/~][\w./~+-]*$`)

// authenticateOverSSH asks the host where its store is and how to sign in there, as git-lfs does.
func authenticateOverSSH(ctx context.Context, r Repo, operation string) (api action, err error) {
	a := parseAddress(r.URL)
	args := []string{a.site}
	path := a.path
	if strings.HasPrefix(r.URL, "ssh://") {
		path = "/" + path
		if port := portSuffix.FindString(a.site); len(port) > 1 {
			args = []string{"-p", port[1:], strings.TrimSuffix(a.site, port)}
		}
	}
	if !plainPath.MatchString(path) {
		path = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	args = append(args, "git-lfs-authenticate "+path+" "+operation)

	ctx, cancel := context.WithTimeout(ctx, authenticateFor)
	defer cancel()
	ssh := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), "ssh")
	said, err := output(mirror{dir: os.DevNull}.run(ctx, "sh", slices.Concat([]string{"-c", ssh + ` "$@"`, "ssh"}, args)))
	if err != nil {
		return action{}, errors.Join(errNoSSHStore, err)
	}
	if json.Unmarshal([]byte(said), &api) != nil {
		return action{}, errNoSSHStore
	}
	if api.Href == "" {
		https := Repo{URL: "https://" + a.host() + "/" + strings.TrimPrefix(a.path, "/")}
		api.Href = https.usualStore()
	}
	return api, nil
}

var errNoSSHStore = &lfsError{
	noStore,
	"The repository's host does not answer git-lfs-authenticate over SSH. The owner can give its HTTPS address instead.",
}

// batch asks the store about some objects, and gives an answer for each.
func (s lfsStore) batch(ctx context.Context, request batch, wanted []pointer) ([]batchObject, error) {
	for _, p := range wanted {
		request.Objects = append(request.Objects, batchObject{pointer: p})
	}
	link := action{Href: strings.TrimSuffix(s.api.Href, "/") + "/objects/batch", Header: s.api.Header}
	call := batchObject{Actions: map[string]action{"batch": link}}
	response, err := s.mirrors.act(ctx, s.repo, call, "batch", http.MethodPost, jsonBody(request))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer batch
	if err := json.NewDecoder(io.LimitReader(response.Body, maxBatchBytes)).Decode(&answer); err != nil {
		return nil, fmt.Errorf("read the LFS store's answer: %w", err)
	}
	answered := map[string]batchObject{}
	for _, object := range answer.Objects {
		answered[object.OID] = object
	}
	var all []batchObject
	for _, p := range wanted {
		object, found := answered[p.OID]
		object.pointer = p
		if !found {
			object.Error = &lfsError{http.StatusNotFound, "The LFS store did not answer for this object."}
		} else if object.Error != nil {
			object.Error.Message = s.repo.withoutSecrets(object.Error.Message)
		}
		all = append(all, object)
	}
	return all, nil
}

// body is what a request sends.
type body struct {
	content *io.SectionReader
	kind    string
}

func jsonBody[T batch | pointer](value T) *body {
	encoded, _ := json.Marshal(value) // it holds only strings and numbers
	return &body{content: io.NewSectionReader(bytes.NewReader(encoded), 0, int64(len(encoded))), kind: lfsJSON}
}

const maxRedirects = 5

// act makes the request that the store has asked for, and follows its redirects. It fails unless that succeeds.
func (m *Mirrors) act(ctx context.Context, r Repo, object batchObject, name, method string, b *body) (
	*http.Response, error,
) {
	client, err := m.hostClient()
	if err != nil {
		return nil, err
	}
	link := object.Actions[name]
	for range maxRedirects {
		request, err := r.requestFor(ctx, method, link, b)
		if err != nil {
			return nil, err
		}
		if !object.Authenticated && request.Header.Get("Authorization") == "" && r.isOwnSite(request.URL) {
			r.signIn(request)
		}
		response, err := client.Do(request)
		if err != nil {
			return nil, fmt.Errorf("call the LFS store at %s: %s", request.URL.Host, r.withoutSecrets(err.Error()))
		}
		if response.StatusCode/100 == 2 {
			return response, nil
		}
		next, err := response.Location()
		if response.StatusCode/100 != 3 || err != nil {
			return nil, r.refusalIn(response, name)
		}
		response.Body.Close()
		if !sameSite(next, request.URL) {
			link.Header = nil
		}
		link.Href = next.String()
	}
	return nil, &lfsError{http.StatusBadGateway, "The LFS store redirects without end."}
}

// requestFor leaves out any header that would take the repository's token to another site.
func (r Repo) requestFor(ctx context.Context, method string, link action, b *body) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, link.Href, nil)
	plainIsFine := parseAddress(r.URL).scheme != "https"
	if err != nil || request.URL.Scheme != "https" && (request.URL.Scheme != "http" || !plainIsFine) {
		return nil, &lfsError{http.StatusBadGateway, "The LFS store gave a link that is not an HTTPS one."}
	}
	request.Header.Set("User-Agent", "git-lfs/3.0 (Parley)")
	if b != nil {
		request.GetBody = func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(b.content, 0, b.content.Size())), nil
		}
		request.Body, _ = request.GetBody() // it never fails
		request.ContentLength = b.content.Size()
		request.Header.Set("Content-Type", b.kind)
	}
	if b != nil && b.kind == lfsJSON {
		request.Header.Set("Accept", lfsJSON)
	}
	for name, value := range link.Header {
		if r.isOwnSite(request.URL) || !r.showsToken(value) {
			request.Header.Set(name, value)
		}
	}
	return request, nil
}

func (r Repo) isOwnSite(u *url.URL) bool {
	own, err := url.Parse(r.URL)
	return err == nil && sameSite(own, u)
}

func sameSite(a, b *url.URL) bool { return a.Scheme == b.Scheme && site(a) == site(b) }

// site is a URL's host and port.
func site(u *url.URL) string {
	usual := map[string]string{"http": "80", "https": "443"}
	return strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), usual[u.Scheme])
}

// tokenForms are the token, and the token as it is sent.
func (r Repo) tokenForms() []string {
	if r.Token == "" {
		return nil
	}
	return []string{r.basicAuth(), r.Token}
}

func (r Repo) showsToken(text string) bool {
	return slices.ContainsFunc(r.tokenForms(), func(form string) bool { return strings.Contains(text, form) })
}

var anyLink = regexp.MustCompile(`\w+://\S*`)

// withoutSecrets makes a store's words fit to pass on. A link may be a signed one.
func (r Repo) withoutSecrets(text string) string {
	for _, form := range r.tokenForms() {
		text = strings.ReplaceAll(text, form, "[token]")
	}
	return chat.Clip(anyLink.ReplaceAllString(text, "[link]"), 300)
}

// refusalIn closes a response that is no success, and says what it was. Only the batch API's own words are passed on,
// since a bucket's may quote the request.
func (r Repo) refusalIn(response *http.Response, name string) error {
	defer response.Body.Close()
	message := fmt.Sprintf("The LFS store answered the %s with status %d.", name, response.StatusCode)
	var said lfsError
	if name == "batch" && json.NewDecoder(io.LimitReader(response.Body, maxBatchBytes)).Decode(&said) == nil {
		message += " " + r.withoutSecrets(said.Message)
	}
	// On a 401, git-lfs would look for credentials of its own.
	status := http.StatusForbidden
	switch got := response.StatusCode; {
	case name == "batch" && (got == http.StatusNotFound || got == noStore):
		status = noStore
	case got >= http.StatusInternalServerError, got == http.StatusTooManyRequests:
		status = http.StatusBadGateway
	}
	return &lfsError{status, strings.TrimSpace(message)}
}
