package e2e

import (
	"fmt"
	"html"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/gateway/connector"
	"parley/internal/runtime/claude"
	"parley/test/pgtest"
	"parley/test/servertest"
	"parley/test/slacktest"
)

// shares gives what makes a server one node of several.
func shares(t *testing.T) string {
	return servertest.ClusterConfig(pgtest.URL(t), t.TempDir(), 6*time.Second)
}

// another is a rig for a server that has the same configuration and a data folder of its own. It is not started.
func (r *rig) another(changes ...string) *rig {
	other := *r
	config, err := os.ReadFile(r.server.Config())
	r.must(err)
	binary, _ := exec.LookPath("parley")
	other.server, err = servertest.New(binary, r.TempDir(), r.model, "")
	r.must(err)
	changed := strings.NewReplacer(changes...).Replace(string(config))
	r.must(os.WriteFile(other.server.Config(), []byte(changed), 0o600))
	r.Cleanup(other.finish)
	return &other
}

// plant begins a thread with an attachment, a file and a memory.
func (r *rig) plant() message {
	note := r.slack.Upload(slacktest.File{Name: "note.txt", Content: []byte("attached")})
	root := r.slack.Post(message{User: ana, Channel: slacktest.General,
		Text: r.app.Mention() + " marigold {{run echo planted | tee file}}", Files: []slacktest.File{note}})
	r.want(root, "Output: planted")
	// The second turn's snapshot waits for the first one's.
	r.followUp(root, "{{say Noted.}}")
	return root
}

func (r *rig) wantPlanted(root message) {
	r.Helper()
	r.wantText(r.followUp(root, "{{run cat file /agent/turn/*/note.txt}}"), "planted\nattached")
	r.wantText(r.followUp(root, "{{recall marigold}}"), remembered)
}

func TestTURN14AnotherNodeCarriesOnForOneThatIsFrozenOrDead(t *testing.T) {
	t.Parallel()
	_, bankURL := serveBank(t)
	first := newRig(t, claude.Name, setUp{top: fmt.Sprintf("%smcp: {bank: {url: %q, %s}}", shares(t)+operators, bankURL,
		shared), agent: "mcp: [bank]"})
	first.slack.Unlimited()
	root, second := first.plant(), first.another()
	first.must(second.server.Start())

	// The second node's stream, stop and decision reach the first, where the conversation stays.
	id, c := first.newest(), second.caller()
	seq := c.call(200, "GET /v1/conversations/"+id, "").Get("last_event").Int()
	first.reply(ana, root, "{{say Thinking.}} {{hang}}")
	second.wantText(c.next("/v1/conversations/"+id, seq).Raw, "turn_started")
	first.shows(first.app, root, "Thinking.")
	second.wantText(second.parley("stop", id), "Stopped")
	paying := first.reply(ana, root, pay)
	first.card(root)
	second.parley("approvals", "approve", gjson.Get(second.parley("approvals", "--json"), "approvals.0.id").Str)
	first.wantText(first.decided(paying), "Paid.")
	if strings.Contains(second.server.Log(), "turn ended") {
		t.Error("a warm conversation moved")
	}

	first.reply(ana, root, "{{say Before.}} {{pause}} {{say Woken.}}")
	first.shows(first.app, root, "Before.")
	first.must(syscall.Kill(first.server.PID(), syscall.SIGSTOP))
	first.shows(first.app, root, "went down during this turn")
	second.wantPlanted(root)
	shown, last := fmt.Sprint(first.app.Posts(root)), c.call(200, "GET /v1/conversations/"+id, "").Get("last_event").Raw
	first.model.Resume()
	first.must(syscall.Kill(first.server.PID(), syscall.SIGCONT))
	first.until("it has joined again", func() bool {
		return strings.Contains(first.server.Log(), "will join again") && strings.Contains(first.parley("threads"), id)
	})
	if fmt.Sprint(first.app.Posts(root)) != shown ||
		c.call(200, "GET /v1/conversations/"+id, "").Get("last_event").Raw != last {
		t.Error("a frozen node wrote when it woke")
	}

	// The first node's own copy is stale by now.
	second.followUp(root, "{{run echo later | tee -a file}}")
	second.followUp(root, "{{say Noted.}}")
	second.server.Kill()
	first.wantText(first.followUp(root, "{{run cat file}}"), "planted\nlater")
	scrape := first.caller("--scope", "read").open("GET /metrics", "")
	defer scrape.Body.Close()
	figures, _ := io.ReadAll(scrape.Body)
	first.wantText(string(figures), `parley_turns_total{agent="echo",ending="stopped"} 1`, "parley_sandboxes 1",
		`parley_spend_dollars_total{agent="echo"} 0.0`,
		`parley_first_words_seconds_count{surface="slack"}`, `parley_queue_wait_seconds_count{agent="echo"}`)
	caller{first, "none"}.call(401, "GET /metrics", "")
}

func TestLIFE9AColdConversationGoesToANodeWithRoom(t *testing.T) {
	t.Parallel()
	first := newRig(t, claude.Name, setUp{top: shares(t) + "max_running: 1"})
	busy := first.ask("{{say Busy.}} {{hang}}")
	first.shows(first.app, busy, "Busy.")
	waiting := first.ask("{{say Hello.}}")
	first.shows(first.app, waiting, "in line")
	for fix, change := range map[string][]string{"`secret_key`": {"AAAA=", "AAAE="}, "`snapshots`": {"snapshots:", "#"}} {
		first.wantText(fmt.Sprint(first.another(change...).server.Start()), "another server is using this database", fix)
	}
	second := first.another()
	first.must(second.server.Start())
	first.shows(first.app, waiting, "Hello.")
	first.until("the second node has answered", func() bool { return strings.Contains(second.server.Log(), "turn ended") })
	first.reply(ana, busy, "!stop")
	first.shows(first.app, busy, "Stopped")
}

func TestAUTH4ROOM7AnInstallationIsMigratedBackedUpAndRestored(t *testing.T) {
	t.Parallel()
	first := newRig(t, claude.Name, setUp{top: "#shared"})
	first.slack.Unlimited()
	root, sharing, file := first.plant(), shares(t), filepath.Join(t.TempDir(), "backup")
	first.parley("users", "set", "kim", "--role", "operator")
	running := first.ask("{{say Begun.}} {{pause}} {{say Finished.}}")
	first.shows(first.app, running, "Begun.")
	first.wantText(first.parley("backup", file+"1"), "Wrote", "leaves out")
	first.model.Resume()
	finished := first.settled(running)
	first.wantText(first.parley("audit"), "backup")
	first.wantText(first.parley("restore", file+"1"), "another server is using")
	first.must(first.server.Stop())
	first.wantText(first.parley("restore", file+"1"), "has conversations")

	// From SQLite to PostgreSQL, where another node has all of it.
	second, third := first.another("#shared", sharing), first.another("#shared", shares(t))
	restored := first.another()
	config, _ := os.ReadFile(second.server.Config())
	first.must(os.WriteFile(first.server.Config(), config, 0o600))
	first.wantText(fmt.Sprint(first.server.Start()), "run `parley migrate`")
	first.wantText(first.parley("migrate"), "logins are sealed with the key in")
	first.must(os.Remove(filepath.Join(first.server.Dir, "data/secret.key")))
	first.wantText(first.parley("migrate"), "Copied")
	second.start()
	second.wantPlanted(root)
	second.wantText(second.parley("backup", file+"2"), "Wrote")
	second.must(second.server.Stop())

	whole, _ := os.ReadFile(file + "2")
	first.must(os.WriteFile(file+"3", whole[:len(whole)-2], 0o600))
	restored.wantText(restored.parley("restore", file+"3"), "not a whole backup")
	trial := first.another("database:", "#")
	trial.wantText(trial.parley("restore", file+"2"), "--take-over")
	for r, from := range map[*rig]string{restored: file + "2", third: file + "1"} {
		r.wantText(r.parley("restore", from), "Restored")
		r.start()
		r.wantPlanted(root)
		r.wantText(r.parley("users")+r.parley("audit"), "kim", "role operator", "restore")
		// SHOW-4: what was under way in the backup has been finished since, and stays so.
		r.wantText(fmt.Sprint(r.app.Posts(running)), finished...)
		r.must(r.server.Stop())
	}
}

func TestLIFE1ASpareServesOneNewThreadAndKeepsItsFiles(t *testing.T) {
	onBothRuntimes(t, setUp{agent: "spare_for: 1h"}, func(r *rig) {
		r.want(r.ask("{{run echo first | tee mine}}"), "Output: first")
		var spares []string
		r.until("a spare has started", func() bool {
			spares, _ = filepath.Glob(filepath.Join(r.server.Dir, "data/spares/*"))
			return strings.Contains(r.server.Log(), "a spare is ready")
		})
		root := r.ask("{{run ls; echo second | tee mine}}")
		r.want(root, "Output: second")
		if moved, _ := os.Readlink(spares[0]); filepath.Base(moved) != r.newest() {
			r.Errorf("the spare went to %q", moved)
		}
		r.must(r.server.Stop())
		r.start()
		r.wantText(r.followUp(root, "{{run cat mine}}"), "second")
		r.wantText(r.followUp(root, "{{recall echo second}}"), remembered)
	})
}

func TestCMD7ASignInBeginsOnOneNodeAndEndsOnAnother(t *testing.T) {
	t.Parallel()
	bank, bankURL := serveBank(t)
	first := newRig(t, claude.Name, setUp{top: fmt.Sprintf("%smcp: {bank: {url: %q, personal: oauth}}",
		shares(t)+operators, bankURL), agent: "mcp: [bank]"})
	second := first.another()
	first.must(second.server.Start())
	here, there := first.visitor("ben"), second.visitor("ben")
	for _, c := range [][2]string{{"spoilt", "did not"}, {"", "is connected"}} {
		offer, err := here.Post("/logins/connect", "name", "bank", "kind", "oauth")
		first.must(err)
		form := regexp.MustCompile(`name="ref" value="(.*?)".*href="(.*?)".*name="field" value="(.*?)"`).FindStringSubmatch(
			html.UnescapeString(offer.Get("dialog").Str))
		back := bank.Consent(form[2], "ben").Query()
		back.Set("code", back.Get("code")+c[0])
		said, err := there.Post("/logins/connect", "ref", form[1], "fields", "", "field", form[3], "f."+form[3],
			connector.Code(back))
		first.must(err)
		first.wantText(said.Get("say").Str, c[1])
	}

	// A copy of a data folder is no new node.
	twin := first.another()
	first.must(os.CopyFS(twin.server.Dir+"/data",
		fstest.MapFS{"node": {Data: regexp.MustCompile(` node=(\w+)`).FindSubmatch([]byte(second.server.Log()))[1]}}))
	first.must(twin.server.Start())
	first.until("the original has given up", func() bool {
		return strings.Contains(second.server.Log(), "a copy of this data folder")
	})
	second.server.Kill()
}

func TestTURN14AtTheDefaultLeaseADeadNodesThreadIsToldWithinAMinute(t *testing.T) {
	if os.Getenv("PARLEY_SLOW") == "" {
		t.Skip("`make slow` runs this")
	}
	t.Parallel()
	first := newRig(t, claude.Name, setUp{top: strings.Replace(shares(t), "lease:", "#", 1)})
	root, second := first.plant(), first.another()
	first.must(second.server.Start())
	first.reply(ana, root, "{{say Before.}} {{hang}}")
	first.shows(first.app, root, "Before.")
	first.server.Kill()
	died := time.Now()
	// This waits for a minute at most.
	first.shows(first.app, root, "went down during this turn")
	t.Log("told after", time.Since(died))
	second.wantPlanted(root)
}
