package gitea

import (
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"golang.org/x/sync/errgroup"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// attachmentPath matches an attachment's address below the server's root, or below a repository's as the editor has it.
var attachmentPath = regexp.MustCompile(`^/?(?:[\w.-]+/[\w.-]+/)?attachments/([0-9a-f-]{36})$`)

// filesOf lists the files that are attached to a post, and those that its text shows. A file's Ref has its repository.
func (a *App) filesOf(r repo, raw string, assets []*sdk.Attachment) (files []chat.File) {
	add := func(uuid string, f chat.File) {
		f.Ref = fmt.Sprint(r.ID, "/", uuid)
		if !slices.ContainsFunc(files, func(other chat.File) bool { return other.Ref == f.Ref }) {
			files = append(files, f)
		}
	}
	for _, asset := range assets {
		if asset != nil {
			add(asset.UUID, chat.File{Name: asset.Name, Size: asset.Size})
		}
	}
	if !strings.Contains(raw, "attachments/") {
		return files
	}
	for _, link := range body.Links(raw) {
		if found := attachmentPath.FindStringSubmatch(strings.TrimPrefix(link.URL, a.URL+"/")); found != nil {
			add(found[1], chat.File{})
		}
	}
	return files
}

// maxLookedUp is how many of the newest posts in a list have their files looked up, since each takes a call.
const maxLookedUp = pageSize

// addAttached adds the files that are attached to people's posts in reviews, which no list has.
func (a *App) addAttached(ctx context.Context, t thread, posts []post) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readTogether)
	lookedUp := 0
	for i, p := range slices.Backward(posts) {
		if p.review.ID == 0 || p.Author.Bot || lookedUp == maxLookedUp {
			continue
		}
		lookedUp++
		group.Go(func() error {
			assets, err := a.attached.Get(p.ID, 5*time.Minute, func() ([]*sdk.Attachment, error) {
				assets, _, err := a.client(ctx).ListIssueCommentAttachments(t.repo.owner, t.repo.Name, commentNumber(p.ID))
				return assets, err
			})
			if statusOf(err) == http.StatusNotFound {
				// The post has just been deleted.
				return nil
			}
			posts[i].Files = a.filesOf(t.repo, p.raw, assets)
			return err
		})
	}
	return group.Wait()
}

// Fetch implements surface.Fetcher. It asks below the thread's repository, where the server gives out no other's files.
func (a *App) Fetch(ctx context.Context, f chat.File, to io.Writer) (string, error) {
	digits, uuid, _ := strings.Cut(f.Ref, "/")
	id, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !attachmentPath.MatchString("attachments/"+uuid) {
		return "", surface.Refusal("it is not an attachment")
	}
	r, err := a.repoByID(ctx, id)
	if err != nil {
		return "", err
	}
	resp, err := a.download(ctx, "/"+r.FullName+"/attachments/"+uuid)
	if isHidden(err) {
		return "", surface.Refusal("it has been deleted, or it belongs to another repository")
	}
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	_, params, _ := mime.ParseMediaType(resp.Header.Get("Content-Disposition"))
	if params["filename"] == "" {
		return "", surface.Refusal("the server sent a page in place of the file")
	}
	_, err = io.Copy(to, resp.Body)
	return params["filename"], err
}
