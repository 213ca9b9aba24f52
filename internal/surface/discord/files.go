package discord

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// addressLasts is the longest that an attachment's signed address works.
const addressLasts = 24 * time.Hour

// fileHost matches Discord's store of files, and its copies of pictures from elsewhere.
var fileHost = regexp.MustCompile(`^https://(?:cdn\.discordapp\.com|(?:media|images-ext-\d+)\.discordapp\.net)/`)

// hosts reports whether an address is Discord's. Parley fetches no other.
func (o Options) hosts(address string) bool {
	return fileHost.MatchString(address) || surface.SameOrigin(address, o.APIURL)
}

// signed gives a file its address, which says when it expires.
func signed(f chat.File, address *url.URL) chat.File {
	expires := time.Now().Add(addressLasts)
	stated, err := strconv.ParseInt(address.Query().Get("ex"), 16, 64)
	if err == nil && stated < expires.Unix() {
		expires = time.Unix(max(stated, 0), 0)
	}
	return surface.SignedFile(f, address.String(), expires)
}

const whyOutside = "it is kept outside Discord, so attach it to a message instead"

// Fetch implements surface.Fetcher.
func (a *App) Fetch(ctx context.Context, f chat.File, to io.Writer) (string, error) {
	address := cmp.Or(f.Address, f.Ref)
	if !a.hosts(address) {
		return f.Name, surface.Refusal(whyOutside)
	}
	err := a.env.Download(ctx, address, "", to)
	if err != nil && !surface.Classify(err).Temporary() {
		return f.Name, surface.Refusal("Discord has deleted it or no longer gives it out, so attach it again")
	}
	return f.Name, err
}
