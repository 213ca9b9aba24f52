package e2e

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/internal/store"
	gh "parley/test/githubtest"
	"parley/test/gittest"
	"parley/test/runtimetest"
	"parley/test/scripted"
	"parley/test/servertest"
	"parley/test/slacktest"
	"parley/test/webtest"
)

var keep = flag.String("keep", "", "add a data folder of this version to testdata/kept, under this name")

// withoutKey is a rig that is not started, and in which only a key that its data folder has sealed can pay.
func withoutKey(t *testing.T, s setUp, changes ...string) *rig {
	r := newRig(t, claude.Name, s)
	r.must(r.server.Stop())
	return r.another(append(changes, `anthropic: {api_key: "${MODEL_KEY}",`, "anthropic: {")...)
}

func (r *rig) visitor(name string) *servertest.Visitor {
	link, err := r.server.Invitation(name)
	r.must(err)
	v, err := servertest.SignIn(link, "", nil)
	r.must(err)
	return v
}

func (r *rig) page(v *servertest.Visitor, path string) string {
	r.Helper()
	page, err := v.Get(path)
	r.must(err)
	return page
}

func TestKeepADataFolder(t *testing.T) {
	if *keep == "" {
		t.Skip("run it with -keep=NAME once for each storage format")
	}
	// A real runtime's memory would hold its maker's text.
	standIn, err := servertest.Build(t.TempDir(), "parley/test/standin")
	if err != nil {
		t.Fatal(err)
	}
	hub := gh.New(t, webtest.Serve)
	hub.UseGit(gittest.New(t))
	s := setUp{top: operators + "policy: [{tool: read_channel, action: ask}]", second: true}
	r := withoutKey(t, s, runtimetest.Program(t, claude.Release), standIn,
		"spare_for: 0s", "spare_for: 0s\n    setup: echo echo kept > script; chmod +x script; ln -s script link",
		"scout: {", fmt.Sprintf("scout: {spare_for: 0s, repos: [{url: '%s.git'}], %s, ", hub.Host().URL(), githubApp(t, hub)))
	r.slack.Unlimited()
	r.start()
	r.parley("users", "set", "kim", "--role", "owner")
	kim := r.visitor("kim")
	_, err = kim.Post("/welcome", "agent", "echo", "key", scripted.Key, "text", "Hello")
	r.must(err)
	r.until("the room has its answer", func() bool { return strings.Contains(r.server.Log(), "turn ended") })
	r.useWhatLasts()
	note := r.slack.Upload(slacktest.File{Name: "note.txt", Content: []byte("attached")})
	r.settled(r.slack.Post(message{User: ana, Channel: slacktest.General, Text: r.app.Mention() + " marigold mark-1-1",
		Files: []slacktest.File{note}}))
	r.parley("run", "echo", "primrose")
	r.parley("run", "echo", "--continue", r.newest(), "mark-2-1")
	r.parley("budget", r.newest(), "42")
	r.must(errors.Join(os.WriteFile(r.server.Dir+"/token", []byte(r.caller().token), 0o600), r.server.Stop()))
	rows := r.rows(r.server.Dir + "/data/parley.db")
	for table := range strings.FieldsSeq("bases base_references pulls user_schedules remembered_approvals children") {
		if rows[table] == 0 {
			t.Fatalf("%s is empty", table)
		}
	}
	// What is left out is made again when it is needed.
	r.must(exec.Command("tar", "-czf", "testdata/kept/"+*keep+".tar.gz", "--owner=0", "--group=0", "-C", r.server.Dir,
		"--exclude=data/ballast*", "--exclude=data/mirrors", "--exclude=data/bases", "data", "token").Run())
}

// useWhatLasts leaves children, a grant, a schedule and a tie to a pull request. The schedule is paused, so that the
// folder opens the same on any day.
func (r *rig) useWhatLasts() {
	root := r.ask("Split this up.\nstep read_channel: {}\n" +
		`step start_children: {"tasks":[{"name":"part-1-a","task":"task-1-a"}]}`)
	r.allowNext(root)
	r.shows(r.app, root, "did-summary-1")
	asked := r.reply(ana, root, "Every leap day.\nstep schedule: "+`{"cron":"0 9 29 2 *","task":"Count the snowdrops."}`)
	r.card(asked)
	r.settled(asked)
	r.wantText(r.command(root, "!schedules pause "+r.confirm(root)), "aused")

	pull := r.slack.Say(ana, slacktest.General, r.scout.Mention()+" Round the total.\n"+
		"step run: touch total; git add total; git commit -qm Round; git push -q\n"+
		`step open_pull_request: {"title":"Round the total","text":"It was cut off."}`)
	r.shows(r.scout, pull, "#1")
	r.shows(r.scout, pull, "An answer.")
}

// wantWhatLasts looks for what useWhatLasts has left.
func (r *rig) wantWhatLasts(c caller) {
	r.wantText(c.call(200, "GET /v1/schedules", "").Raw, "Count the snowdrops.")
	parent := c.call(200, "GET /v1/conversations?days=36500", "").Get(`threads.#(parent!="").parent`).Str
	r.wantText(c.call(200, "GET /v1/conversations/"+parent, "").Get("children").Raw, "part-1-a", "done")
	r.wantText(r.parley("approvals", "allowed", parent), "read_channel")
}

// rows counts those of each table.
func (r *rig) rows(path string) map[string]int {
	db, err := sql.Open("sqlite", path)
	r.must(err)
	defer db.Close()
	var tables string
	r.must(db.QueryRow(`SELECT group_concat(name) FROM sqlite_master WHERE type = 'table'`).Scan(&tables))
	counts := map[string]int{}
	for table := range strings.SplitSeq(tables, ",") {
		var n int
		r.must(db.QueryRow(`SELECT COUNT(*) FROM ` + table).Scan(&n))
		counts[table] = n
	}
	return counts
}

func TestEachKeptDataFolderOpensWhole(t *testing.T) {
	t.Parallel()
	folders, _ := filepath.Glob("testdata/kept/*.tar.gz")
	if len(folders) == 0 {
		t.Fatal("there is none")
	}
	for _, folder := range folders {
		r := withoutKey(t, setUp{})
		r.must(exec.Command("tar", "-xzf", folder, "-C", r.server.Dir).Run())
		path := r.server.Dir + "/data/parley.db"
		before := r.rows(path)
		db, err := store.OpenSQLite(t.Context(), path)
		r.must(err)
		r.must(db.Close())
		after := r.rows(path)
		for table, n := range before {
			if after[table] < n {
				t.Errorf("%s had %d rows, and has %d", table, n, after[table])
			}
		}

		r.start()
		token, _ := os.ReadFile(r.server.Dir + "/token")
		c := caller{r, string(token)}
		threads := c.call(200, "GET /v1/conversations?days=36500", "")
		id := threads.Get(`threads.#(surface=="api").id`).Str
		r.wantText(r.parley("transcript", threads.Get(`threads.#(surface=="slack").id`).Str), "marigold", "mark-1-1")
		r.wantText(r.parley("budget", id)+r.parley("users")+r.parley("audit"), "$42", "kim", "role owner")
		r.wantText(r.parley("run", "echo", "--continue", id, "!undo")+r.parley("run", "echo", "--continue", id,
			"{{run ./link}}"), "Undone", "Output: kept")
		r.wantText(r.parley("run", "echo", "--continue", id, "{{recall primrose}}"), remembered)
		r.wantText(r.page(r.visitor("kim"), "/agents/echo/dm"), "An answer.")
		if before["children"] > 0 {
			r.wantWhatLasts(c)
		}
	}
}
