package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

const (
	// signedHost serves the pictures and videos that body_html has, and legacyHost those of old public posts.
	signedHost = "https://private-user-images.githubusercontent.com"
	legacyHost = "https://user-images.githubusercontent.com"

	downloadFor = 5 * time.Minute
)

// An upload is below /user-attachments, or below its repository if it is old. An asset is a picture or a video.
var (
	assetPath = regexp.MustCompile(`^/(?:user-attachments/assets|[\w.-]+/[\w.-]+/assets/\d+)/[0-9a-f-]{36}$`)
	filePath  = regexp.MustCompile(`^/(?:user-attachments|[\w.-]+/[\w.-]+)/files/\d+/[^/]+$`)
)

// attachment is a file's Ref: its address as it was written, and the post that has it.
type attachment struct {
	URL    string `json:"url"`
	RepoID int64  `json:"repo_id"`
	Repo   string `json:"repo"`
	// Post is the post's path in the API, below the repository's.
	Post string `json:"post"`
}

// filesOf lists what has been uploaded to a post. A picture that is kept elsewhere is only a link.
func (a *App) filesOf(in chat.Address, p post) (files []chat.File) {
	if !strings.Contains(p.body, "/assets/") && !strings.Contains(p.body, "/files/") &&
		!strings.Contains(p.body, legacyHost) {
		return nil
	}
	home := repoOf(in)
	for _, link := range body.Links(p.body) {
		address, isUpload := a.upload(link.URL)
		if !isUpload {
			continue
		}
		ref := attachment{URL: link.URL, RepoID: home.id, Repo: home.name, Post: postPath(viaOf(in), p.id)}
		files = append(files, chat.File{Ref: string(surface.JSON(ref)), Name: path.Base(address.Path)})
	}
	return files
}

// upload reads an address, and reports whether it is that of an upload to GitHub.
func (a *App) upload(link string) (*url.URL, bool) {
	address, err := url.Parse(link)
	if err != nil {
		return nil, false
	}
	isUpload := assetPath.MatchString(address.Path) || filePath.MatchString(address.Path)
	return address, isUpload && surface.SameOrigin(link, a.URL) || surface.SameOrigin(link, legacyHost)
}

func postPath(at via, id chat.MessageID) string {
	switch kind, number := splitID(id); {
	case kind == issueComment:
		return fmt.Sprint("issues/comments/", number)
	case kind == reviewComment:
		return fmt.Sprint("pulls/comments/", number)
	case kind == review:
		return fmt.Sprint("pulls/", at.Number, "/reviews/", number)
	case at.Pull:
		return fmt.Sprint("pulls/", at.Number)
	}
	return fmt.Sprint("issues/", at.Number)
}

// Fetch implements surface.Fetcher. No token opens an upload, so none is sent. What is public needs none, and a private
// picture or video has a signed address in its post's HTML.
func (a *App) Fetch(ctx context.Context, f chat.File, to io.Writer) (string, error) {
	var ref attachment
	_ = json.Unmarshal([]byte(f.Ref), &ref) // anything else has no URL
	address, isUpload := a.upload(ref.URL)
	if !isUpload {
		return "", surface.Refusal("the file is kept outside GitHub")
	}
	if assetPath.MatchString(address.Path) {
		signed, err := a.signedAddress(ctx, ref, path.Base(address.Path))
		if err != nil {
			return "", err
		}
		if signed != nil {
			address = signed
		}
	}
	return path.Base(address.Path), a.download(ctx, address, to)
}

// signedAddress is good for five minutes. It is nil if the post's HTML has none for the asset.
func (a *App) signedAddress(ctx context.Context, ref attachment, uuid string) (*url.URL, error) {
	r, err := a.client(ctx, repoRef{name: ref.Repo, id: ref.RepoID}, toTalk)
	if err != nil {
		return nil, err
	}
	request, err := r.NewRequest(ctx, http.MethodGet, fmt.Sprintf("repos/%s/%s/%s", r.owner, r.name, ref.Post), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/vnd.github.html+json")
	var drawn struct {
		HTML string `json:"body_html"`
	}
	if _, err := r.Do(request, &drawn); err != nil {
		return nil, err
	}
	for _, link := range body.LinksInHTML(drawn.HTML) {
		address, err := url.Parse(link.URL)
		if err == nil && link.Embedded && a.signs(address) && strings.Contains(path.Base(address.Path), uuid) {
			return address, nil
		}
	}
	return nil, nil
}

// signs reports whether an address is one of GitHub's signed ones, since a post's author can put any in the HTML.
// Enterprise Server keeps uploads on its own host, or on media. below that.
func (a *App) signs(address *url.URL) bool {
	for _, origin := range []string{signedHost, a.URL, a.APIURL, strings.Replace(a.URL, "://", "://media.", 1)} {
		if address.RawQuery != "" && surface.SameOrigin(address.String(), origin) {
			return true
		}
	}
	return false
}

var errNotForApps = surface.Refusal("it has been deleted, or it is in a private repository, " +
	"where GitHub lets an app fetch only pictures and videos; put its text in a comment")

// download follows GitHub to its store of files, which is on another host.
func (a *App) download(ctx context.Context, address *url.URL, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return surface.Refusal("the file's address is malformed")
	}
	client := http.Client{Transport: a.env.Transport, Timeout: downloadFor, CheckRedirect: checkRedirect}
	resp, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The address may be signed, so it stays out of the error.
		return surface.Classify(failed.Err)
	}
	defer resp.Body.Close()
	failure := surface.FaultOf(resp)
	switch {
	case failure != nil && failure.Temporary():
		failure.Err = errors.New("download: " + resp.Status)
		return failure
	case failure != nil, isSignInPage(resp):
		return errNotForApps
	}
	_, err = io.Copy(to, resp.Body)
	return err
}

func isSignInPage(resp *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return kind == "text/html" && resp.Header.Get("Content-Disposition") == ""
}
