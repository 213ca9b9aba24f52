package forgetest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/test/surfacetest"
)

// Adapter is a forge that is a surface too.
type Adapter interface {
	surface.Surface
	surface.Forge
}

// World is an adapter, with a new repository on its forge. The suite needs no webhooks.
type World struct {
	Adapter Adapter
	Host    Host
}

// parts has each part of the contract under the name of its subtest.
var parts = []struct {
	name  string
	check func(rig)
}{
	{"FORGE-1 a repository is known by its address", knowsRepositories},
	{"FORGE-1 a token is lent and revoked", lendsTokens},
	{"FORGE-1 authors have addresses of the forge", namesAuthors},
	{"FORGE-2 a person's pull request is read", readsPulls},
	{"FORGE-2 a pull request is opened once", opensOnce},
	{"FORGE-3 an update changes only what it names", updates},
	{"FORGE-3 a draft is made ready and back", drafts},
	{"FORGE-4 an issue is read", readsIssues},
	{"FORGE-4 a search finds what fits", searches},
	{"FORGE-4 a search stays in its repository", searchStaysIn},
	{"FORGE-5 files come with their hunks", readsFiles},
	{"FORGE-6 a timeline is read and answered", readsComments},
	{"FORGE-6 reviews have their verdicts", readsReviews},
	{"FORGE-6 comments on lines have their places", readsLineComments},
	{"FORGE-7 a review is posted once", postsReviews},
	{"FORGE-7 a review thread is answered and resolved", answersThreads},
	{"FORGE-8 each check has its newest run", readsChecks},
	{"FORGE-8 a report replaces the one before", reports},
	{"FORGE-9 a conflict is found and is not merged", findsConflicts},
	{"FORGE-9 only the commit that was named is merged", merges},
	{"FORGE-10 what is not there is refused", refusesWhatIsMissing},
	{"FORGE-11 nobody is pinged", pingsNobody},
	{"FORGE-12 many files come in pages", pagesFiles},
	{"FORGE-12 many comments come in pages", pagesComments},
	{"FORGE-12 a long log is not held", streamsLogs},
}

// Parts names the suite's subtests.
func Parts() (names []string) {
	for _, part := range parts {
		names = append(names, part.name)
	}
	return names
}

// Run checks the contract in real time. newWorld may call t.Parallel.
// If only is given, it picks the parts whose names have one of its strings.
func Run(t *testing.T, newWorld func(*testing.T) World, only ...string) {
	run(t, newWorld, only, func(t *testing.T, test func(*testing.T)) {
		test(t)
		surfacetest.SkipIfUnchecked(t)
	})
}

// RunSimulated checks the whole contract under synctest.
func RunSimulated(t *testing.T, newWorld func(*testing.T) World) {
	run(t, newWorld, nil, surfacetest.Bubble)
}

func run(t *testing.T, newWorld func(*testing.T) World, only []string, within func(*testing.T, func(*testing.T))) {
	unused := slices.Clone(only)
	for _, part := range parts {
		picks := func(s string) bool { return strings.Contains(part.name, s) }
		if len(only) > 0 && !slices.ContainsFunc(only, picks) {
			continue
		}
		unused = slices.DeleteFunc(unused, picks)
		t.Run(part.name, func(t *testing.T) {
			within(t, func(t *testing.T) {
				w := newWorld(t)
				part.check(rig{T: t, forge: w.Adapter, host: w.Host, url: w.Host.URL()})
			})
		})
	}
	if len(unused) > 0 {
		t.Errorf("the suite has no part %q", unused)
	}
}

type rig struct {
	*testing.T
	forge Adapter
	host  Host
	url   string
}

func (r rig) item(number int64) forge.Item { return forge.Item{Repository: r.url, Number: number} }

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func same[T any](r rig, what string, got, want T) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func (r rig) holds(what, text string, pieces ...string) {
	r.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			r.Errorf("%s: %q is not in %.500q", what, piece, text)
		}
	}
}

func (r rig) refused(what string, err error) {
	r.Helper()
	if err == nil || surface.Classify(err).Fault != surface.Refused {
		r.Errorf("%s: got %#v (%[2]v), want a refusal", what, err)
	}
}

func (r rig) recent(what string, at time.Time) {
	r.Helper()
	if time.Since(at).Abs() > 5*time.Minute {
		r.Errorf("%s: the time is %v", what, at)
	}
}

func (r rig) wrote(what string, got chat.Person, by User) {
	r.Helper()
	if got.ID != r.host.PersonID(by) || got.Name != string(by) || got.Bot {
		r.Errorf("%s: the author is %+v, want %s", what, got, by)
	}
}

// eventually waits for what a forge works out in the background.
func (r rig) eventually(what string, done func() bool) {
	r.Helper()
	deadline := time.Now().Add(time.Minute)
	for !done() {
		if time.Now().After(deadline) {
			r.Fatalf("it never came true that %s", what)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (r rig) pull(item forge.Item) forge.PullRequest {
	r.Helper()
	pull, err := r.forge.PullRequest(r.Context(), item)
	r.must(err)
	return pull
}

func (r rig) push(branch, path, text string) string {
	r.Helper()
	return r.host.Push(Ana, Commit{Branch: branch, Files: map[string]string{path: text}})
}

// proposed is Ana's pull request that adds one file.
func (r rig) proposed(branch string) (_ forge.Item, commit string) {
	r.Helper()
	commit = r.push(branch, branch+".txt", "one\ntwo\nthree\n")
	return r.item(r.host.OpenPull(Ana, Pull{Title: "Add " + branch, Body: "It was missing.", Head: branch})), commit
}

// source is the file that edited changes.
const source = "main.go"

// edited is Ana's pull request that rewrites lines 10 to 12 of a file of 40 lines.
func (r rig) edited() (_ forge.Item, commit string) {
	r.Helper()
	r.push(Trunk, source, numbered(nil))
	commit = r.push("fix", source, numbered(map[int]string{10: "ten", 11: "eleven", 12: "twelve"}))
	return r.item(r.host.OpenPull(Ana, Pull{Title: "Spell numbers", Head: "fix"})), commit
}

func numbered(rewritten map[int]string) string {
	var text strings.Builder
	for n := 1; n <= 40; n++ {
		line, ok := rewritten[n]
		if !ok {
			line = fmt.Sprint("line ", n)
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

// kept is what a forge keeps of a range.
func (r rig) kept(lines forge.Lines) forge.Lines {
	if !r.host.Traits().Ranges {
		lines.First = lines.Last
	}
	return lines
}

func view(body string) chat.View { return chat.View{Label: "[label]", Body: body} }

// maxPage is the most items that a page may hold.
const maxPage = 100

// everyPage reads a list to its end.
func everyPage[T any](r rig, read func(page int) (forge.Page[T], error)) (all []T) {
	r.Helper()
	for n := 1; n <= 1000; n++ {
		page, err := read(n)
		r.must(err)
		if len(page.Items) > maxPage {
			r.Errorf("page %d has %d items", n, len(page.Items))
		}
		all = append(all, page.Items...)
		if !page.More {
			return all
		}
	}
	r.Fatal("the pages never end")
	return nil
}

func each[T, U any](all []T, f func(T) U) (out []U) {
	for _, v := range all {
		out = append(out, f(v))
	}
	return out
}
