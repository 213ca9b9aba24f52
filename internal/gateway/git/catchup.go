package git

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
)

// BaseBranch is the branch that a base's checkouts are on.
const BaseBranch = "parley/base"

//go:embed catchup.sh
var catchUpScript string

// CatchUp brings a base's checkout to where a conversation starts.
type CatchUp struct {
	Repo Repo
	// Base is what the checkout was made from, and Now is where the same branch is.
	Base, Now Tip
	// Commit is where the conversation starts. It is on Repo.Head if that is set.
	Commit string
	// Branch is the conversation's.
	Branch string
	// FillIn is true if the base lacks a submodule or a large file.
	FillIn bool
}

// Fetches reports whether the checkout lacks anything.
func (c CatchUp) Fetches() bool { return c.Base != c.Now || c.Repo.Head != "" || c.FillIn }

// Args are the arguments for a shell that does the work.
func (c CatchUp) Args() []string {
	return []string{
		"-c", withFunctions(catchUpScript), "catch-up",
		c.Repo.Dir, BaseBranch, c.Branch, c.Base.Commit, c.Commit, c.Now.Branch, c.Now.Commit, c.Repo.Head,
		strconv.FormatBool(c.Base != c.Now), strconv.FormatBool(c.FillIn),
	}
}

// ReplacedSetup reports whether a catch-up with this output has undone a part of what setup did.
func ReplacedSetup(output string) bool { return strings.Contains(output, "setup had changed") }

// settleScript makes the index hold on any copy of the files. A copy keeps their sizes and times, but not their inodes.
// Git reads a file again if it is of the same second as the index, so a large index is written a second later.
const settleScript = `exec 2>&1
cd "./$1" || exit
git config core.checkStat minimal && git config core.trustctime false || exit
[ "$(git ls-files | head -n 500 | wc -l)" -lt 500 ] || sleep 1
git update-index -q --refresh --force-write-index || true`

// Settle returns the arguments for a shell that make a checkout ready to be a base's.
func (r Repo) Settle() []string { return []string{"-c", settleScript, "settle", r.Dir} }

// CheckedOut gives the commit that a checkout is on, or "" if it has none.
func (r Repo) CheckedOut(ctx context.Context, shell Shell) (string, error) {
	const script = `cd "./$1" && { git rev-parse --quiet --verify HEAD || true; }`
	said, err := shell(ctx, "-c", script, "commit", r.Dir)
	commit := strings.TrimSpace(said)
	if err == nil && commit != "" && !objectID.MatchString(commit) {
		return "", fmt.Errorf("%.100q is not a commit", commit)
	}
	return commit, err
}
