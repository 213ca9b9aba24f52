package slack

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// transferFor bounds an upload or a download.
const transferFor = 5 * time.Minute

// The reasons for which a file is out of reach.
const (
	fileDeleted   = "it has been deleted"
	fileNotShared = "the app may not open it; share it in a channel that the app is in"
	fileNoScope   = "the app lacks the files:read scope, which its owner can add under OAuth & Permissions"
)

var errSignInPage = surface.Refusal("Slack sent its sign-in page; " +
	"check that the app has the files:read scope, and that the file is shared with this channel")

// Fetch implements surface.Fetcher.
func (a *App) Fetch(ctx context.Context, f chat.File, to io.Writer) (name string, _ error) {
	id, address, _ := strings.Cut(f.Ref, " ")
	if address == "" {
		// Slack Connect sends only the id.
		info, err := a.fileInfo(ctx, id)
		if err != nil {
			return "", err
		}
		f = info.attachment()
		_, address, _ = strings.Cut(f.Ref, " ")
		address = cmp.Or(address, info.Download, info.URL)
	}
	return f.Name, a.download(ctx, address, f, to)
}

func (a *App) fileInfo(ctx context.Context, id string) (file, error) {
	var info struct {
		slackapi.SlackResponse
		File file `json:"file"`
	}
	err := a.call(ctx, "files.info", url.Values{"file": {id}}, &info)
	why := info.File.unavailable()
	switch code(err) {
	case "missing_scope":
		why = fileNoScope
	case "file_deleted":
		why = fileDeleted
	case "file_not_found":
		why = "it has been deleted, or is not shared in a channel that the app is in"
	case "access_denied", "not_visible", "no_permission":
		why = fileNotShared
	}
	err = fault("files.info", err)
	if why == "" && err != nil && surface.Classify(err).Final() {
		why = "Slack refuses to describe it: " + chat.Clip(code(err), 60)
	}
	if why != "" {
		return file{}, surface.Refusal(why)
	}
	return info.File, err
}

func (a *App) download(ctx context.Context, address string, f chat.File, to io.Writer) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || !a.isSlack(req.URL) {
		return surface.Refusal("it has been deleted, or is kept outside Slack; upload a copy")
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
	if err := downloadFailure(resp); err != nil {
		return err
	}
	// Without access, Slack answers 200 with its sign-in page.
	body := bufio.NewReader(resp.Body)
	page := strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html")
	redirected := resp.Request.URL.String() != req.URL.String()
	if page && f.Type == canvasType {
		page = !isCanvas(body, redirected)
	}
	if page && (f.Type != "text/html" || redirected) {
		return errSignInPage
	}
	size, err := io.Copy(to, body)
	if err != nil {
		return err
	}
	if page && size != f.Size {
		return errSignInPage
	}
	return nil
}

func downloadFailure(resp *http.Response) error {
	switch status := resp.StatusCode; {
	case status == http.StatusOK:
		return nil
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return fmt.Errorf("download: %s", resp.Status)
	case status == http.StatusNotFound, status == http.StatusGone:
		return surface.Refusal(fileDeleted)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return surface.Refusal("Slack does not let the app download it; " +
			"check that the app has the files:read scope, and that the workspace allows downloads")
	default:
		return surface.Refusal(fmt.Sprintf("Slack answered its download with the status %d; upload it again", status))
	}
}

// isCanvas tells a canvas, which is a fragment of HTML, from a whole page.
func isCanvas(body *bufio.Reader, redirected bool) bool {
	start, _ := body.Peek(512) // a body that is cut fails again when it is read
	start = bytes.ToLower(start)
	isWhole := bytes.Contains(start, []byte("<!doctype")) || bytes.Contains(start, []byte("<html"))
	return bytes.Contains(start, []byte("quip-canvas-content")) || !redirected && !isWhole
}

// isSlack reports whether an address may be given the token. The API's may not, since its answers would pass for files.
func (a *App) isSlack(u *url.URL) bool {
	api, err := url.Parse(a.APIURL)
	if err != nil || strings.HasPrefix(strings.ToLower(path.Clean(u.Path)), "/api/") {
		return false
	}
	return u.Scheme == api.Scheme && (u.Host == api.Host || strings.HasSuffix(u.Host, "."+api.Host))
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
