package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"parley/internal/app/preview"
	"parley/internal/domain/chat"
	sandboxvisit "parley/internal/pipeline/visit"
)

// maxPorts is how many the tab lists.
const maxPorts = 50

// previewList is what the Preview tab shows.
type previewList struct {
	Conversation chat.ConversationID
	Origins      []preview.Origin
	// Closed is why the sandbox cannot be asked for its ports, if it cannot.
	Closed sandboxvisit.Reason
	// Unreachable is true if this browser could reach no preview's origin.
	Unreachable bool
}

func (c Console) previewOrigins() preview.Origins {
	return preview.Origins{Domain: c.PreviewDomain, Console: c.ownURL()}
}

func previewsPath(id chat.ConversationID) string { return threadPath(id) + "/preview" }

// openPreviewPath leads through the console to a path of a preview.
func openPreviewPath(t preview.Target, path string) string {
	return previewsPath(t.Conversation) + "/open?" + url.Values{"port": {strconv.Itoa(t.Port)}, "path": {path}}.Encode()
}

func (v *visit) previewList(wake bool) (previewList, error) {
	list := previewList{Conversation: v.conversationID()}
	origin, reachable := v.previewOrigins().For(preview.Target{Conversation: list.Conversation}, v.r.Host)
	if !reachable {
		list.Unreachable = true
		_, err := v.Ops.Conversation(v.ctx, v.by, list.Conversation)
		return list, err
	}
	ports, err := v.Ops.Visits.Ports(v.ctx, v.by, list.Conversation, wake)
	if errors.As(err, &list.Closed) {
		return list, nil
	}
	for _, port := range ports[:min(len(ports), maxPorts)] {
		origin.Port = port
		list.Origins = append(list.Origins, origin)
	}
	return list, err
}

func previewsFrame(id chat.ConversationID) frame {
	return frame{Title: "Preview", Styles: []string{"previews.css"}, Live: previewsPath(id) + "/live?"}
}

// showPreviews wakes the conversation on a GET, since a request that has been read cannot be passed to another node.
func showPreviews(v *visit) error {
	wake := v.value("wake") == "true" && !v.fromElsewhere(v.r)
	list, err := v.previewList(wake)
	if wake && list.Closed == "" {
		return v.then(previewsPath(list.Conversation), err)
	}
	return v.showTab(previewsFrame(list.Conversation), previewsPage(list), err)
}

func livePreviews(v *visit) error {
	return v.stream(v.conversationID(), func() (update, error) {
		list, err := v.previewList(false)
		if err != nil {
			return update{}, err
		}
		c, err := v.Ops.Conversation(v.ctx, v.by, list.Conversation)
		return update{parts: []templ.Component{previewPorts(list), conversationTitle(c), conversationFacts(c)}}, err
	})
}

// openPreview hands a browser over to a preview's origin. If another site's page has sent it, the person is asked
// first: that page may be another preview, and an address can be a command to a dev server.
func openPreview(v *visit) error {
	if v.value("port") == "" {
		return showPreviews(v) // a sign-in leads back without the query
	}
	port, ok := preview.ParsePort(v.value("port"))
	if !ok {
		return invalid("a port is a number from 1 to 65535")
	}
	path := cmp.Or(v.value("path"), "/")
	if !strings.HasPrefix(path, "/") {
		return invalid(`a path begins with "/"`)
	}
	target := preview.Target{Conversation: v.conversationID(), Port: port}
	origin, reachable := v.previewOrigins().For(target, v.r.Host)
	if !reachable {
		return showPreviews(v)
	}
	if v.fromElsewhere(v.r) {
		return v.showTab(frame{Title: "Preview", Styles: []string{"previews.css"}}, confirmPreview(target, path), nil)
	}
	ticket, err := v.Ops.Visits.OfferPreview(v.ctx, v.by, v.cookie(sessionCookie), target)
	if err != nil {
		return err
	}
	query := url.Values{"ticket": {ticket}, "path": {path}}
	http.Redirect(v.w, v.r, origin.String()+enterPath+"?"+query.Encode(), http.StatusSeeOther)
	return nil
}
