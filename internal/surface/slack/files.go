package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// transferFor bounds an upload or a download.
const transferFor = 5 * time.Minute

type file struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Type     string `json:"mimetype"`
	Size     int64  `json:"size"`
	URL      string `json:"url_private"`
	Download string `json:"url_private_download"`
}

// attachment keeps the address in the reference. It is no secret, since it needs the token.
func (f file) attachment() chat.File {
	ref := strings.TrimSpace(f.ID + " " + cmp.Or(f.Download, f.URL))
	return chat.File{Ref: ref, Name: f.Name, Type: f.Type, Size: f.Size}
}

// Fetch implements surface.Fetcher.
func (a *App) Fetch(ctx context.Context, f chat.File, to io.Writer) (name string, _ error) {
	id, address, _ := strings.Cut(f.Ref, " ")
	if address == "" {
		// Slack Connect sends only the id.
		info, _, _, err := a.api.GetFileInfoContext(ctx, id, 0, 0)
		if err != nil {
			return "", fault("files.info", err)
		}
		address = cmp.Or(info.URLPrivateDownload, info.URLPrivate)
		f.Name = info.Name
		f.Type = info.Mimetype
		f.Size = int64(info.Size)
	}
	return f.Name, a.download(ctx, address, f, to)
}

func (a *App) download(ctx context.Context, address string, f chat.File, to io.Writer) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || !a.isSlack(req.URL) {
		return surface.Refusal("the file is deleted, or is kept outside Slack")
	}
	req.Header.Set("Authorization", "Bearer "+a.BotToken)
	client := *a.transfers
	client.CheckRedirect = func(next *http.Request, before []*http.Request) error {
		if !a.isSlack(next.URL) || len(before) > 3 {
			return http.ErrUseLastResponse
		}
		return nil
	}
	resp, err := client.Do(req)
	if err != nil {
		return fault("download", err)
	}
	defer resp.Body.Close()
	// Without access, Slack answers 200 with its sign-in page.
	page := strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html")
	switch {
	case resp.StatusCode >= http.StatusInternalServerError, resp.StatusCode == http.StatusTooManyRequests:
		return fmt.Errorf("download: %s", resp.Status)
	case resp.StatusCode != http.StatusOK:
		return surface.Refusal("download: " + resp.Status)
	case page && (f.Type != "text/html" || resp.Request.URL.String() != req.URL.String()):
		return errSignInPage
	}
	size, err := io.Copy(to, resp.Body)
	if err != nil {
		return err
	}
	if page && size != f.Size {
		return errSignInPage
	}
	return nil
}

var errSignInPage = surface.Refusal("Slack sent its sign-in page; check that the app has the files:read scope")

// isSlack reports whether an address may be given the token.
func (a *App) isSlack(u *url.URL) bool {
	api, err := url.Parse(a.APIURL)
	return err == nil && u.Scheme == api.Scheme && (u.Host == api.Host || strings.HasSuffix(u.Host, "."+api.Host))
}

// Stage implements surface.Uploader.
func (a *App) Stage(ctx context.Context, name string, size int64, content io.Reader) (string, error) {
	params := slackapi.GetUploadURLExternalParameters{FileName: name, FileSize: int(size)}
	slot, err := a.api.GetUploadURLExternalContext(ctx, params)
	if err != nil {
		return "", fault("files.getUploadURLExternal", err)
	}
	slow := slackapi.New(a.BotToken, slackapi.OptionAPIURL(a.APIURL), slackapi.OptionHTTPClient(a.transfers))
	err = slow.UploadToURL(ctx, slackapi.UploadToURLParameters{UploadURL: slot.UploadURL, Reader: content, Filename: name})
	if status, ok := errors.AsType[slackapi.StatusCodeError](err); ok && !status.Retryable() {
		return "", surface.Refusal("upload: " + status.Status)
	}
	return slot.FileID, fault("upload", err)
}
