package command

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNOTE1ARepositoryIsChosenAsPeopleTypeIt(t *testing.T) {
	for args, want := range map[string]wish{
		"we use pnpm":                                  {text: "we use pnpm"},
		"repo names are lower case":                    {text: "repo names are lower case"},
		"reports: weekly":                              {text: "reports: weekly"},
		"repo: use pnpm":                               {true, "", "use pnpm"},
		"Repo:use pnpm":                                {true, "", "use pnpm"},
		"*repo:* use pnpm":                             {true, "", "use pnpm"},
		"repo:`pnpm` only":                             {true, "", "`pnpm` only"},
		"for this repository:\r\nuse pnpm":             {true, "", "use pnpm"},
		"repo app: use pnpm":                           {true, "app", "use pnpm"},
		"repo `acme/app`: note: pnpm":                  {true, "acme/app", "note: pnpm"},
		"repo acme/app use pnpm":                       {true, "acme/app", "use pnpm"},
		"repo https://git.example/acme/app: use pnpm":  {true, "https://git.example/acme/app", "use pnpm"},
		"repo <https://git.example/acme/app> use pnpm": {true, "https://git.example/acme/app", "use pnpm"},
	} {
		if got := readWish(args); got != want {
			t.Errorf("%q is read as %+v, want %+v", args, got, want)
		}
	}
}

func checkWish(t interface{ Fatalf(string, ...any) }, args string) {
	got := readWish(args)
	if !strings.Contains(args, got.text) || !strings.Contains(args, got.repo) || !got.forRepo && got.text != args {
		t.Fatalf("%q is read as %+v", args, got)
	}
}

func TestNOTE1AWishHasOnlyWhatWasTyped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.OneOf(rapid.SampledFrom([]string{"repo", " ", ":", "a/b", "`", "\n", "for "}), rapid.String())
		checkWish(t, strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), ""))
	})
}

func FuzzWish(f *testing.F) {
	f.Add("repo acme/app: use pnpm")
	f.Fuzz(func(t *testing.T, args string) { checkWish(t, args) })
}
