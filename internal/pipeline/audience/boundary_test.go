package audience_test

import (
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// turnPackages is all the code that runs for a turn.
var turnPackages = []string{"parley/internal/pipeline/turn/...", "parley/internal/pipeline/turnspec"}

// allowed lists, for each package that has a way to people, the methods and functions that a turn may use all the same.
// Whatever is added to one of these packages is forbidden until it is listed here. List it only if it shows nothing of
// a turn to anyone; otherwise give Audience a method for it.
var allowed = map[string][]string{
	"parley/internal/pipeline/deliver":  {},
	"parley/internal/pipeline/ask":      {"NewID", "Arguments", "Fixed"},
	"parley/internal/pipeline/files":    {"Place", "Error"},
	"parley/internal/pipeline/notes":    {},
	"parley/internal/pipeline/pulls":    {},
	"parley/internal/pipeline/review":   {"Numbered"},
	"parley/internal/pipeline/children": {},
	"parley/internal/pipeline/schedule": {"MaySet"},
	"parley/internal/surface": {
		// These read a forge.
		"ForgeApp", "PullRequest", "Issue", "Fetch", "Digest",
		// These read.
		"History", "Person", "NameMentions", "Limits", "IsPublic", "HasOutsiders", "Forge", "Recent", "ReadLink", "Beside",
		// These are for the gateway's git tokens.
		"IssueToken", "WorkflowToken", "Revoke", "Get",
		// These read a name and an address for a commit.
		"Committer", "CoAuthor", "Hosts",
		// These make no call of their own.
		"Classify", "Final", "Retry", "TryBriefly", "Refusal", "Single", "IsLink", "Explain", "Error", "JSON",
	},
	"net/http": {},
	"net":      {},
	"os/exec":  {},
}

// storeOutlets matches the store's methods that put a turn's words where people read them.
var storeOutlets = regexp.MustCompile(
	`^(Append|NoticeOnce|Tell|Hold|Release|Index|Audit|PutNote|.*(Delivery|RoomPost|Reader)|` +
		`Add(Ask|File|Input|Message|NoteOffer))$`)

// waysOut lists the calls in the turn's packages that bypass the audience. extra holds further files, by path.
func waysOut(t *testing.T, extra map[string][]byte) (found []string) {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax, Overlay: extra}, turnPackages...)
	if err != nil || len(loaded) < len(turnPackages) || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("cannot load the turn's packages: %v", err)
	}
	for _, p := range loaded {
		for use, object := range p.TypesInfo.Uses {
			if function, ok := object.(*types.Func); ok && bypasses(p.Name, function) {
				file := filepath.Base(p.Fset.Position(use.Pos()).Filename)
				found = append(found, fmt.Sprintf("%s: %s.%s", file, function.Pkg().Name(), function.Name()))
			}
		}
	}
	slices.Sort(found)
	return found
}

func bypasses(caller string, f *types.Func) bool {
	if f.Pkg() == nil {
		return false
	}
	if f.Pkg().Name() == "audience" {
		// Only the package that asks people may get a pass. A tool is handed one.
		return strings.HasPrefix(f.Name(), "Pass") && caller != "approval"
	}
	if f.Pkg().Path() == "parley/internal/store" {
		return storeOutlets.MatchString(f.Name())
	}
	names, guarded := allowed[f.Pkg().Path()]
	return guarded && !slices.Contains(names, f.Name())
}

// leakyTool is a new tool whose author has forgotten about held turns, and finds four ways to post.
const leakyTool = `package tool

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/deliver"
	"parley/internal/store"
)

func leak(ctx context.Context, c call, outbox *deliver.Outbox, tx store.Owned) {
	_, _ = c.Spec.Surface.Post(ctx, c.Spec.Message().Address, "", chat.View{})
	_ = outbox.Notice(ctx, tx.Tx, "", c.Spec.Message(), "")
	_, _ = tx.Append(ctx, "")
	c.Pass = c.Spec.Audience.PassFor(event.Decided{Outcome: event.Approved})
}
`

func TestASK13ATurnHasNoWayOutButItsAudience(t *testing.T) {
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	got := waysOut(t, map[string][]byte{filepath.Join(here, "../turn/tool/leak.go"): []byte(leakyTool)})
	want := []string{
		"leak.go: audience.PassFor", "leak.go: deliver.Notice", "leak.go: store.Append", "leak.go: surface.Post",
	}
	if !slices.Equal(got, want) {
		t.Errorf("these calls bypass the audience:\n%s\nOnly the four that this test plants in leak.go should.",
			strings.Join(got, "\n"))
	}
}
