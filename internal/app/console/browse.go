package console

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/alecthomas/chroma/v2"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
)

// maxColouredFile is how large a file may be to get colours.
const maxColouredFile = 128 << 10

func browse(v *visit) error {
	found, err := v.Ops.Visits.Browse(v.ctx, v.by, v.conversationID(), v.value("path"))
	f := frame{Title: "Files", Styles: []string{"sandbox.css"}}
	if refusal, ok := errors.AsType[*ops.Refusal](err); ok && refusal.Fault == ops.Conflict {
		return v.showTab(f, empty("lock", sentence(refusal.Say)), nil)
	}
	return v.showTab(f, browserPage(v.conversationID(), found), err)
}

// treeFile lets a browser show a file only if it is an image, since anything else may be a page.
func treeFile(v *visit) error {
	name := v.value("path")
	content, imageType, err := v.Ops.Visits.Download(v.ctx, v.by, v.conversationID(), name)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", cmp.Or(imageType, "application/octet-stream"))
	disposition := mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)})
	v.w.Header().Set("Content-Disposition", disposition)
	http.ServeContent(v.w, v.r, "", time.Time{}, strings.NewReader(content))
	return nil
}

func browsePath(id chat.ConversationID, name string) string {
	return threadPath(id) + "/files?path=" + url.QueryEscape(name)
}

func downloadPath(id chat.ConversationID, name string) string {
	return threadPath(id) + "/file?path=" + url.QueryEscape(name)
}

// crumbs gives each folder on the way to a path, and the path itself.
func crumbs(name string) (all []ops.TreeEntry) {
	for ; name != "."; name = path.Dir(name) {
		all = append(all, ops.TreeEntry{Name: path.Base(name), Path: name})
	}
	slices.Reverse(all)
	return all
}

func entryIcon(e ops.TreeEntry) string {
	switch {
	case e.Folder:
		return "folder"
	case e.Link:
		return "out"
	default:
		return "file"
	}
}

func lineNumbers(text string) string {
	var numbers strings.Builder
	for n := range strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1 {
		numbers.WriteString(strconv.Itoa(n+1) + "\n")
	}
	return numbers.String()
}

// colouredFile is HTML.
func colouredFile(name, text string) string {
	var html strings.Builder
	colours := &palette{bytes: maxColouredFile, block: maxColouredFile, until: time.Now().Add(colourFor)}
	for _, t := range colours.colour(text, lexerFor(name)) {
		fmt.Fprintf(&html, `<span class="t-%s">%s</span>`, chroma.StandardTypes[t.Type], templ.EscapeString(t.Value))
	}
	return html.String()
}
