package gitea_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/forge"
	"parley/test/forgetest"
)

func TestGITEA11AHugeCommentIsCutAndHidesNoOther(t *testing.T) {
	t.Parallel()
	w := runApp(t, newOrg(t).NewEmptyHost("app"))
	issue := w.OpenIssue(ana, "A question", "")
	w.Comment(eve, issue, strings.Repeat("a", 1<<20))
	w.Comment(ana, issue, "@echo after it")

	posts := w.catchUp(time.Now().Add(-time.Minute))
	same(t, "posts", len(posts), 3)
	if huge := posts[1].Text; len(huge) > 64<<10 || !strings.HasSuffix(huge, "[Parley has cut this text.]") {
		t.Errorf("the comment has %d bytes, and ends in %q", len(huge), huge[len(huge)-40:])
	}
	same(t, "mentions in the next", len(posts[2].Mentions), 1)
}

// A real server takes minutes to store this much, so a stand-in gives its lists.
func TestGITEA11ThousandsOfFilesAndCommentsComeInPages(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	w := runApp(t, newOrg(t).NewHost("app"), standIn(mux))
	number, _ := w.openPull("")
	pull := w.item(number)

	mux.HandleFunc("GET "+repoRoute+"/pulls/1.diff", func(w http.ResponseWriter, _ *http.Request) {
		for n := range 3000 {
			fmt.Fprintf(w, "diff --git a/%d b/%[1]d\n--- a/%[1]d\n+++ b/%[1]d\n@@ -1 +1 @@\n-old\n+new %[1]d\n", n)
		}
	})
	files, err := w.app.Files(t.Context(), pull, 30)
	must(t, err)
	same(t, "more", files.More, false)
	same(t, "the last file", files.Items[99],
		forge.File{Path: "2999", Status: "modified", Added: 1, Removed: 1, Patch: "@@ -1 +1 @@\n-old\n+new 2999"})

	// Each review has 2,000 comments, so only a part of the older one is read.
	mux.Handle("GET "+repoRoute+"/pulls/1/reviews", answering(
		`[{"id": 1, "state": "COMMENT", "comments_count": 2000}, {"id": 2, "state": "COMMENT", "comments_count": 2000}]`))
	mux.HandleFunc("GET "+repoRoute+"/pulls/1/reviews/{id}/comments", func(w http.ResponseWriter, r *http.Request) {
		var comments []string
		for n := range 2000 {
			text := "short"
			if n == 0 {
				text = strings.Repeat("a", 10<<10)
			}
			const comment = `{"id": %s%04d, "body": %q, "path": "a.txt", "position": 1}`
			comments = append(comments, fmt.Sprintf(comment, r.PathValue("id"), n, text))
		}
		fmt.Fprintf(w, "[%s]", strings.Join(comments, ","))
	})
	read := func(page int) forge.Page[forge.Comment] {
		found, err := w.app.LineComments(t.Context(), pull, page)
		must(t, err)
		return found
	}
	same(t, "a long comment that is far down the list", len(read(1).Items[0].Body), 4<<10)
	same(t, "one in the newest review", len(read(11).Items[0].Body), 10<<10)
	last := read(30)
	same(t, "the newest comment", last.Items[99].ID, "issuecomment-21999")
	same(t, "more", last.More, false)
}

func TestGITEA11ADiffHasMovedFilesAndOmitsHugePatches(t *testing.T) {
	t.Parallel()
	w := runApp(t, newOrg(t).NewHost("app"))
	w.Git(ana, `git fetch -q origin trunk; git checkout -q FETCH_HEAD; mkdir 'a b'; git mv README.md 'a b/"é.md'
		seq 50000 > lines.txt; head -c 300000 /dev/zero | tr '\0' x > long.txt; echo 'diff --git a/x b/x' > 'x b.txt'
		git add .; git commit -qm Move; git push -q origin HEAD:refs/heads/fix 2>/dev/null`)
	files, err := w.app.Files(t.Context(), w.item(w.OpenPull(ana, forgetest.Pull{Title: "Move", Head: "fix"})), 1)
	must(t, err)
	same(t, "files", files.Items, []forge.File{
		{Path: `a b/"é.md`, OldPath: "README.md", Status: "renamed"},
		{Path: "lines.txt", Status: "added", Added: 50000},
		{Path: "long.txt", Status: "added", Added: 1},
		{Path: "x b.txt", Status: "added", Added: 1, Patch: "@@ -0,0 +1 @@\n+diff --git a/x b/x"},
	})
}
