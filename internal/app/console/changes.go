package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/diff"
	"parley/internal/pipeline/changes"
)

const (
	// linesAtOnce is how many lines the page comes with. The script fetches each other file as it nears the window.
	linesAtOnce = 500
	// maxUnaskedLines is the length past which a file's lines wait for a click.
	maxUnaskedLines = 1500
	colourPageFor   = 60 * time.Millisecond
)

// changesView is what the Changes page draws.
type changesView struct {
	ops.Changes
	Conversation resource.Conversation
	// Listed has the files in the order of their tree.
	Listed        []listedFile
	TakesComments bool
}

// listedFile is a file with its place in the set.
type listedFile struct {
	diff.File
	Place int
	// Lines is nil unless the page comes with them. Hurried is set if there was no time to colour them all.
	Lines   templ.Component
	Hurried bool
}

func (f listedFile) anchor() string { return fmt.Sprint("file", f.Place) }

func (f listedFile) length() int { return strings.Count(f.Hunks, "\n") }

func (c changesView) path() string { return changes.Path(c.Conversation.ID, "") }

func (c changesView) filePath(f listedFile) string {
	return withQuery(c.path()+"/file", "turn", string(c.Turn), "place", fmt.Sprint(f.Place), "path", f.Path)
}

// scope names the changes that are shown.
func (c changesView) scope() string {
	if i := slices.IndexFunc(c.Turns, func(t ops.ChangedTurn) bool { return t.ID == c.Turn }); i >= 0 {
		return fmt.Sprint("Turn ", c.Turns[i].Number)
	}
	if c.Turn != "" {
		return "One turn"
	}
	return "All turns"
}

func showChanges(v *visit) error {
	c, err := v.Ops.Conversation(v.ctx, v.by, v.conversationID())
	if err != nil {
		return err
	}
	found, err := v.Ops.Changes(v.ctx, v.by, c.ID, chat.TurnID(v.value("turn")))
	view := changesView{
		Changes: found, Conversation: c, Listed: listFiles(found.Files), TakesComments: ops.TakesReview(v.by, c),
	}
	return v.showTab(frame{Title: "Changes", Scripts: []string{"changes.js"}}, changesPage(view), err)
}

// listFiles puts each folder's files together, and draws those that the page comes with.
func listFiles(files []diff.File) (listed []listedFile) {
	for i, f := range files {
		listed = append(listed, listedFile{File: f, Place: i})
	}
	slices.SortStableFunc(listed, func(a, b listedFile) int {
		return cmp.Compare(strings.ReplaceAll(a.Path, "/", "\x00"), strings.ReplaceAll(b.Path, "/", "\x00"))
	})
	room, colours := linesAtOnce, paletteFor(colourPageFor)
	for i, f := range listed {
		if f.Hunks != "" && f.length() <= room {
			listed[i].Lines = fileDiff(f.File, colours, true)
			listed[i].Hurried = time.Now().After(colours.until)
			room -= f.length()
		}
	}
	return listed
}

// branch is a folder of the file tree, or with a File one of its leaves.
type branch struct {
	Name     string
	File     *listedFile
	Branches []branch
}

// fileTree arranges sorted files whose paths all begin with prefix. A folder that holds only a folder is joined to it.
func fileTree(files []listedFile, prefix string) (tree []branch) {
	for len(files) > 0 {
		name, _, isFolder := strings.Cut(strings.TrimPrefix(files[0].Path, prefix), "/")
		if !isFolder {
			tree = append(tree, branch{Name: diff.Shown(name), File: &files[0]})
			files = files[1:]
			continue
		}
		folder := prefix + name + "/"
		end := 1
		for end < len(files) && strings.HasPrefix(files[end].Path, folder) {
			end++
		}
		b := branch{Name: diff.Shown(name), Branches: fileTree(files[:end], folder)}
		if only := b.Branches[0]; len(b.Branches) == 1 && only.File == nil {
			b = branch{Name: b.Name + "/" + only.Name, Branches: only.Branches}
		}
		tree = append(tree, b)
		files = files[end:]
	}
	return tree
}

func showChangedFile(v *visit) error {
	place := int(v.number("place", 0, diff.MaxFiles))
	f, err := v.Ops.ChangedFile(v.ctx, v.by, v.conversationID(), chat.TurnID(v.value("turn")), place, v.value("path"))
	if err != nil {
		return err
	}
	lines := fileDiff(f, paletteFor(colourFor), true)
	if v.scripted() {
		v.w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(v.w).Encode(v.html(lines)) // it fails only when the reader has left
		return nil
	}
	return v.showTab(frame{Title: diff.Shown(f.Path)}, changedFilePage(f, lines), nil)
}

func sendComments(v *visit) error {
	review := ops.Review{Text: v.value("text"), Key: v.value("key")}
	if err := json.Unmarshal([]byte(cmp.Or(v.value("comments"), "[]")), &review.Comments); err != nil {
		return invalid("the comments are malformed")
	}
	post, err := v.Ops.SendReview(v.ctx, v.by, v.conversationID(), review)
	if post.ID != "" {
		return v.then(fmt.Sprintf("/rooms/%s/posts/%s", post.RoomID, post.ID), err)
	}
	return v.then(threadPath(v.conversationID()), err)
}

// formerChanges keeps links to the page's earlier address working.
func formerChanges(v *visit) error {
	if _, err := v.Ops.Conversation(v.ctx, v.by, v.conversationID()); err != nil {
		return err
	}
	http.Redirect(v.w, v.r, changes.Path(v.conversationID(), ""), http.StatusMovedPermanently)
	return nil
}

var statusTones = map[diff.Status]string{diff.Added: "good", diff.Deleted: "bad", diff.Renamed: "busy"}
