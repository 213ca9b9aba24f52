package git

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"

	"parley/internal/domain/forge"
	"parley/internal/lib/async"
)

// Wrapper is to be named git, in a folder that is on PATH before the real git's. It asks the gateway whose a commit is
// as the commit is made, since a program's variables outlast both the speaker and the list of repositories.
//
// A hook could not do that. It would need core.hooksPath, which husky takes for itself and pre-commit refuses.
//
//go:embed authors.sh
var Wrapper string

const (
	authorsCall = "parley-authors"
	// authorsFor is the longest that a commit waits for a forge.
	authorsFor = 5 * time.Second
)

// Authors are whose a commit is. A zero Committer leaves the sandbox's usual one, and a zero CoAuthor credits nobody.
type Authors struct{ Committer, CoAuthor forge.Author }

// answerAuthors gives the wrapper a line for each thing that is known. A failed look-up does not stop the commit.
func (s *Server) answerAuthors(w http.ResponseWriter, r *http.Request, url string) {
	if s.grant.Authors == nil {
		return
	}
	ctx, cancel := async.Within(r.Context(), s.turn)
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, authorsFor)
	defer cancel()
	authors, err := s.grant.Authors(ctx, url)
	if err != nil {
		s.grant.Failed(fmt.Errorf("look up a commit's authors in %s: %w", url, err))
	}
	if name, email, ok := forCommit(authors.Committer); ok {
		fmt.Fprintf(w, "name %s\nemail %s\n", name, email)
	} else if err != nil {
		fmt.Fprintln(w, "note Parley could not ask the repository's host for the app's address, so this commit lacks it. "+
			"Before you push, run: git commit --amend --reset-author --no-edit")
	}
	if name, email, ok := forCommit(authors.CoAuthor); ok {
		fmt.Fprintf(w, "co-author %s <%s>\n", name, email)
	}
}

// forCommit keeps an author to one line of a commit, since people choose their own names.
func forCommit(a forge.Author) (name, email string, ok bool) {
	isBreak := func(r rune) bool { return r == '<' || r == '>' || unicode.IsSpace(r) || unicode.IsControl(r) }
	name = strings.Join(strings.FieldsFunc(a.Name, isBreak), " ")
	email = strings.Join(strings.FieldsFunc(a.Email, isBreak), "")
	return name, email, name != "" && email != ""
}
