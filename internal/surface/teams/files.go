package teams

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// A file's Ref is a web address, unless it has one of these prefixes.
const (
	// hostedRef is followed by the path in Graph of something that is a part of a message, such as a pasted image.
	hostedRef = "hosted "
	// sharedRef is followed by the sender's id, a space, and the file's page in SharePoint.
	sharedRef = "shared "
)

var sharePoint = regexp.MustCompile(`^[\w-]+\.(sharepoint\.(com|us|cn)|sharepoint-mil\.us)$`)

func inSharePoint(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme == "https" && sharePoint.MatchString(u.Host)
}

// Fetch implements surface.Fetcher.
func (a *App) Fetch(ctx context.Context, f chat.File, to io.Writer) (string, error) {
	var err error
	if path, ok := strings.CutPrefix(f.Ref, hostedRef); ok {
		err = a.fetchHosted(ctx, path, to)
	} else if shared, ok := strings.CutPrefix(f.Ref, sharedRef); ok {
		sender, page, _ := strings.Cut(shared, " ")
		err = a.fetchShared(ctx, sender, page, to)
	} else {
		err = a.download(ctx, cmp.Or(f.Address, f.Ref), to)
	}
	return f.Name, explain(err, "Teams no longer gives it to the app; send it again")
}

// explain gives words for people to a failure that will not pass, unless it has some.
func explain(err error, why string) error {
	if err == nil || errors.As(err, new(surface.RefusalError)) || surface.Classify(err).Temporary() {
		return err
	}
	return surface.Refusal(why)
}

// download fetches from Teams, which needs the bot's token, or from an address in SharePoint, which needs none.
func (a *App) download(ctx context.Context, address string, to io.Writer) error {
	if inSharePoint(address) {
		return a.env.Download(ctx, address, "", to)
	}
	if !a.isAttachment(address) {
		return surface.Refusal("it is kept where Teams gives the app no access; upload a copy, or send it in a DM")
	}
	return a.credentials.Download(ctx, a.env, address, to)
}

var attachmentPath = regexp.MustCompile(`^(?:/[\w-]+)*/v3/attachments/[^/]+(?:/views/[\w-]+)?$`)

// isAttachment reports whether an address may be given the bot's token. The same host also lists members and channels.
func (a *App) isAttachment(address string) bool {
	u, err := url.Parse(address)
	return err == nil && surface.SameOrigin(address, a.ServiceURL) && attachmentPath.MatchString(u.Path)
}

func (a *App) fetchHosted(ctx context.Context, path string, to io.Writer) error {
	if a.GraphURL == "" {
		return errNoGraph
	}
	return a.graphCredentials.Download(ctx, a.env, a.graphAddress(path), to)
}

// fetchShared fetches a file that its sender wrote. A message can point to any file, and the app's permission covers
// files that the sender cannot read.
func (a *App) fetchShared(ctx context.Context, sender, page string, to io.Writer) error {
	if !inSharePoint(page) {
		return surface.Refusal("it is not in SharePoint or OneDrive; upload a copy")
	}
	share := "u!" + base64.RawURLEncoding.EncodeToString([]byte(page))
	item, err := a.graph(ctx, a.graphAddress("/shares/"+share+"/driveItem"))
	if err != nil && surface.Classify(err).Fault == surface.Gone {
		return surface.Refusal("it is no longer in SharePoint; upload it again")
	}
	if err != nil {
		return explain(err, "it is in SharePoint, which the app can read once an administrator grants it Graph's "+
			"permission "+readFiles+"; until then, send files in a DM")
	}
	authors := []string{item.Get("createdBy.user.id").Str, item.Get("lastModifiedBy.user.id").Str}
	if sender == "" || !slices.Contains(authors, sender) {
		return surface.Refusal("the app opens only files that their sender uploaded or last changed; upload a copy")
	}
	address := item.Get(`\@microsoft\.graph\.downloadUrl`).Str
	if address == "" {
		return surface.Refusal("it is a folder, or has no content to download; upload the files themselves")
	}
	return a.download(ctx, address, to)
}
