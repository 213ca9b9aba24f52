package githubtest

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	st "parley/test/surfacetest"
)

type attachment struct {
	uuid, name, link string
	data             []byte
}

func (a attachment) isImage() bool {
	return strings.HasPrefix(http.DetectContentType(a.data), "image/")
}

// Attach uploads a file as a person does, and returns the address to put in a body. An app can fetch that address
// only while Repository is public. For an image, body_html has another, which needs no token and lasts five minutes.
func (g *GitHub) Attach(name string, data []byte) (link string) {
	g.With(func() {
		n := len(g.attachments) + 1
		a := attachment{uuid: fmt.Sprintf("0a1b2c3d-0000-4000-8000-%012d", n), name: name, data: data}
		a.link = fmt.Sprint(g.Options.URL, "/user-attachments/files/", n, "/", name)
		if a.isImage() {
			a.link = g.Options.URL + "/user-attachments/assets/" + a.uuid
		}
		g.attachments = append(g.attachments, a)
		link = a.link
	})
	return link
}

// inMedia gives an item's body in the forms that the call accepts: as written, as HTML, or both.
func (g *GitHub) inMedia(c call, item json.RawMessage) json.RawMessage {
	accept := c.Header.Get("Accept")
	full := strings.Contains(accept, "full+json")
	if !full && !strings.Contains(accept, "html+json") {
		return item
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(item, &members) // the fake wrote it
	members["body_html"] = st.JSON("%s", g.render(gjson.ParseBytes(members["body"]).Str))
	if !full {
		delete(members, "body")
	}
	return st.JSON("%s", members)
}

// render gives the text as it is, and then its attachments as GitHub marks them up.
func (g *GitHub) render(body string) string {
	var marked strings.Builder
	for _, a := range g.attachments {
		if !strings.Contains(body, a.link) {
			continue
		}
		body = strings.ReplaceAll(body, a.link, "")
		if !a.isImage() {
			fmt.Fprintf(&marked, `<a href="%s">%s</a>`, a.link, html.EscapeString(a.name))
			continue
		}
		fmt.Fprintf(&marked, `<a target="_blank" rel="noopener noreferrer" href="%s"><img src="%[1]s" alt="%s"></a>`,
			html.EscapeString(g.signed(a)), html.EscapeString(a.name))
	}
	return `<p dir="auto">` + html.EscapeString(body) + marked.String() + "</p>"
}

func (g *GitHub) signed(a attachment) string {
	return fmt.Sprintf("%s/private-user-images/1/400-%s%s?jwt=dummy&expires=%d",
		g.URL, a.uuid, path.Ext(a.name), time.Now().Add(5*time.Minute).Unix())
}

func (g *GitHub) serveAttachments() {
	g.Mux.HandleFunc("GET /user-attachments/", func(w http.ResponseWriter, r *http.Request) {
		var all []attachment
		g.With(func() {
			if g.Public {
				all = g.attachments
			}
		})
		at := slices.IndexFunc(all, func(a attachment) bool { return strings.HasSuffix(a.link, r.URL.Path) })
		if at < 0 {
			http.NotFound(w, r)
			return
		}
		http.Redirect(w, r, g.signed(all[at]), http.StatusFound)
	})
	g.Mux.HandleFunc("GET /private-user-images/", func(w http.ResponseWriter, r *http.Request) {
		var all []attachment
		g.With(func() { all = g.attachments })
		at := slices.IndexFunc(all, func(a attachment) bool { return strings.Contains(r.URL.Path, a.uuid) })
		if !g.signedLinkHolds(r) || at < 0 {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(all[at].data)
	})
}
