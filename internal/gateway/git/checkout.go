package git

import _ "embed"

var (
	//go:embed checkout.sh
	checkoutScript string
	//go:embed functions.sh
	functions string
)

// withFunctions lets a script call what functions.sh has.
func withFunctions(script string) string { return "tip_agent=" + tipAgent + "\n" + functions + script }

// Checkout returns the arguments for a shell that clone a repository in a sandbox, and begin a branch there.
// If the repository has a Head, the branch begins at the given commit, even if Head has moved on since.
// It is for someone who waits: a large repository comes without its history, until CompleteHistory.
func (r Repo) Checkout(branch, commit string) []string { return r.checkout(branch, commit, "tip") }

// WholeCheckout is Checkout with the whole history, however long that takes.
func (r Repo) WholeCheckout(branch, commit string) []string {
	return r.checkout(branch, commit, "whole")
}

func (r Repo) checkout(branch, commit, need string) []string {
	script := withFunctions(checkoutScript)
	return []string{"-c", script, "checkout", r.URL, r.Dir, r.Branch, branch, r.Head, commit, need}
}
