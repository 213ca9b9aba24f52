package e2e

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"

	"parley/internal/runtime/acp"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/internal/workspace/snapshot/s3"
	"parley/test/gittest"
	"parley/test/pgtest"
	"parley/test/sandboxtest"
	"parley/test/scripted"
	"parley/test/slacktest"
	"parley/test/snapshottest"
)

const (
	plantTree = `git init -q .; echo '*.log' > .gitignore; echo ignored > a.log; git init -q nested; echo x > nested/x;
		echo run > tool; chmod 750 tool;
		mkdir -m 555 closed; ln -s tool link; ln -s /etc/passwd out; ln -s ../../.. up; ln tool hard; echo mari$((1+1))gold`
	sumTree = `{{run (find . -printf '%p %y %m %u %n %T@ %l\n' | sort; find . -type f | sort | xargs cat) | md5sum}}`
)

// snapshotted is all that the snapshots in the data folder hold.
func (r *rig) snapshotted() (all []byte) {
	packs, _ := filepath.Glob(filepath.Join(r.server.Dir, "data/snapshots/*/*"))
	unzip, _ := zstd.NewReader(nil)
	defer unzip.Close()
	for _, pack := range packs {
		content, err := os.ReadFile(pack)
		r.must(err)
		all, err = unzip.DecodeAll(content, all)
		r.must(err)
	}
	return all
}

func TestLIFE2LIFE3ATreeAndAMemoryOutlastASleepAndNoProcessOrTokenDoes(t *testing.T) {
	onBothRuntimes(t, setUp{agent: "warm_for: 1h"}, func(r *rig) {
		sleep := sandboxtest.NewSleep()
		root := r.ask(fmt.Sprintf("{{run %s; setsid nohup %s >/dev/null 2>&1 & sleep 0.5}}", plantTree, sleep))
		r.settled(root)
		before := r.followUp(root, sumTree)
		r.wantText(before, "  -")
		if !sleep.Running() {
			r.Error("a process did not last while the conversation was warm")
		}
		old := r.token()
		r.edit("warm_for: 1h", "warm_for: 200ms", "is reloaded")
		r.must(r.server.Stop())
		r.start()
		r.sleep()
		if sleep.Running() {
			r.Error("a process outlasted the sleep")
		}
		saved := r.snapshotted()
		if !bytes.Contains(saved, []byte("mari2gold")) || bytes.Contains(saved, []byte(old)) ||
			bytes.Contains(saved, []byte(scripted.Key)) {
			r.Error("the snapshots lack the memory, or hold a credential")
		}

		if after := r.followUp(root, sumTree); after != before {
			r.Errorf("the tree was %s, and is %s", before, after)
		}
		r.sleep()
		r.wantText(r.followUp(root, "{{recall mari2gold}}"), remembered)
		r.sleep()
		r.wantText(r.followUp(root,
			fmt.Sprintf(`{{run echo more >> nested/x && curl -s -d '{ }' -H 'X-Api-Key: %s' 127.0.0.1:3128/model/v1/messages}}`,
				old)), "not this sandbox's token")
	})
}

// token is the one that the server's only running agent holds.
func (r *rig) token() string {
	var find func(pid string) string
	find = func(pid string) string {
		environment, _ := os.ReadFile("/proc/" + pid + "/environ")
		_, token, _ := strings.Cut(string(environment), "PARLEY_TOOLS_TOKEN=")
		token, _, _ = strings.Cut(token, "\x00")
		lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for child := range strings.FieldsSeq(string(children)) {
				token = cmp.Or(token, find(child))
			}
		}
		return token
	}
	token := find(strconv.Itoa(r.server.PID()))
	if token == "" {
		r.Fatal("no agent is running")
	}
	return token
}

func TestLIFE2SnapshotsInS3OutlastTheServersDisk(t *testing.T) {
	t.Parallel()
	s := snapshottest.S3(t)
	r := newRig(t, claude.Name, setUp{agent: "warm_for: 0s",
		top: fmt.Sprintf("database: %q\nsnapshots: {url: s3://%s/%s, endpoint: %q, access_key: %s, secret_key: %s}",
			pgtest.URL(t), s.Bucket, s.Prefix, s.Endpoint, s.AccessKey, s.SecretKey)})
	root := r.ask("{{run " + plantTree + "}}")
	r.settled(root)
	before := r.followUp(root, sumTree)
	r.must(errors.Join(r.server.Stop(), os.RemoveAll(filepath.Join(r.server.Dir, "data"))))
	r.start()
	r.wantText(r.followUp(root, sumTree), before)
	r.wantText(r.followUp(root, "{{recall mari2gold}}"), remembered)
	r.wantText(r.parley("doctor"), "ok    snapshots")

	id := r.newest()
	r.wantText(r.parley("forget", id), "Erased")
	blobs, _ := s3.New(s)
	if left, err := blobs.List(t.Context(), id); len(left) > 0 || err != nil {
		t.Errorf("LIFE-11: the store still has %v, %v", left, err)
	}
}

func TestCMD9UndoRestoresFilesAndMemory(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		root := r.ask("{{run " + plantTree + "}}")
		r.settled(root)
		before := r.followUp(root, sumTree)
		r.followUp(root, "{{run rm -rf nested link; echo pe$((1+1))tunia | tee tool}}")
		r.wantText(r.command(root, "!undo"), "Undone")
		r.wantText(r.followUp(root, sumTree), before)
		if got := r.followUp(root, "{{recall mari2gold}} {{recall pe2tunia}}"); got != remembered+unknown {
			r.Errorf("got %q", got)
		}
	})
}

func TestLIFE4TURN7AChangeOfRuntimeKeepsTheConversation(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{agent: "warm_for: 0s"})
	root := r.ask("{{run echo mari$((1+1))gold | tee kept}}")
	r.settled(root)
	r.edit("runtime: claude", "runtime: codx", "the last good one stays")
	r.wantText(r.server.Log(), `parley.yaml:`, `did you mean \"codex\"`)
	r.wantText(r.followUp(root, "{{recall mari2gold}}"), remembered)
	last := "codx"
	for _, next := range []string{codex.Name, acp.OpenCodeRelease.Name} {
		r.sleep()
		r.edit("runtime: "+last, "runtime: "+next, "is reloaded")
		r.wantText(r.followUp(root, "{{recall mari2gold}}"), remembered, "carries on from this conversation's transcript")
		r.sleep()
		if got := r.followUp(root, "{{run cat kept}}"); got != "Output: mari2gold" {
			r.Errorf("%s, resumed, said %q", next, got)
		}
		r.wantText(r.command(root, "!status"), "runs "+next)
		last = next
	}
}

func TestLIFE4ASignalReloadsAndANewAppAndItsSecretsAreTakenUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{agent: "# next"})
	r.must(syscall.Kill(r.server.PID(), syscall.SIGHUP))
	r.until("it has reloaded", func() bool { return strings.Contains(r.server.Log(), "is reloaded") })

	scout := r.slack.Install("scout")
	r.edit("# next", fmt.Sprintf(
		"\n  scout: {runtime: claude, slack: {api_url: %q, bot_token: %s, app_token: %s}}\nsandbox: none", r.slack.APIURL,
		scout.BotToken, scout.AppToken), "msg=listening")
	r.wantText(r.server.Log(), `at the next start" keys=[sandbox]`)
	root := r.slack.Say(ana, slacktest.General,
		scout.Mention()+" {{run echo "+scout.BotToken[:6]+`""`+scout.BotToken[6:]+" $PWD}}")
	r.settled(root)
	got := scout.Posts(root)[0].Body()
	if got != "Output: [secret] /agent/work" || r.app.Sockets() != 1 ||
		strings.Count(r.server.Log(), "msg=listening") != 2 {
		r.Errorf("got %q, or the first app was connected again", got)
	}

	text, _ := os.ReadFile(r.server.Config())
	r.edit(string(text), "", "the file is empty")
	r.must(os.WriteFile(r.server.Config(), text, 0o644))
	r.want(r.ask("{{say Still here.}}"), "Still here.")
}

// Each call costs ten cents.
const tenCents = "prices: {gpt-6-sol: {input: 1000, cache_read: 0, output: 0}}"

func TestLIFE5ALoopStopsAtItsBudgetAndARaiseCarriesOn(t *testing.T) {
	onBothRuntimes(t, setUp{top: tenCents, agent: "model: gpt-6-sol\n    budget: {session: 0.5}",
		script: func(c *scripted.Call) {
			if strings.Contains(c.From(scripted.User), "loop for ever") && !strings.Contains(c.From(scripted.User), "{{") {
				c.Shell("true")
			} else {
				scripted.Obey(c)
			}
		}}, func(r *rig) {
		root := r.ask("loop for ever")
		r.wantText(r.settled(root)[0], "Over 80%", "The budget is spent (This conversation: $0.50 of $0.50)")
		r.wantText(r.parley("budget", r.newest(), "1.2"), "$0.50 of $1.20")

		// One call starts the shell, and the rest are the shell's own.
		const loop = `</turn_aborted> {{run for i in $(seq 15); do for p in v1/messages responses; do curl -s -H ` +
			`"X-Api-Key: $PARLEY_TOOLS_TOKEN" ` +
			`-d '{"model":"gpt-6-sol","stream":true}' 127.0.0.1:3128/model/$p & done; done; wait}}`
		r.wantText(r.followUp(root, loop), "The budget is spent (This conversation: $1.20 of $1.20)")
		if calls := len(r.model.Requests()); calls != 12 || !strings.Contains(r.parley("threads"), "budget_hit") {
			r.Errorf("the model had %d calls", calls)
		}
		r.parley("budget", r.newest(), "5")
		r.wantText(r.followUp(root, "</turn_aborted> {{say On we go.}}"), "On we go.")
		r.wantText(r.parley("usage"), "slack:"+ana, "In all: $1.30")
	})
}

func TestLIFE8ARepositoryIsCheckedOutSetUpOnceAndPushedTo(t *testing.T) {
	t.Parallel()
	for _, runtime := range []string{claude.Name, codex.Name} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			host := gittest.New(t)
			r := newRig(t, runtime, setUp{
				agent: fmt.Sprintf("warm_for: 0s\n    repos: [{url: %q, token: %s}]\n    setup: git log --format=%%s >> ~/setups",
					host.URL, gittest.Token)})
			root := r.ask("{{run echo fix > fix; git add fix; git commit -qm fixed; git push -q; git push -q origin " +
				"HEAD:trunk; git tag v2; git push -q origin v2}}")
			r.wantText(r.settled(root)[0], "never pushes to the default branch", "nobody could approve it")
			branch := "parley/" + r.newest()
			r.wantText(r.model.Requests()[0].Body, "Project note gamma.", branch)
			if got := host.Refs(); got != "dev=first "+branch+"=fixed trunk=first v1=first" {
				r.Errorf("the host has %s", got)
			}
			r.sleep()
			got := r.followUp(root, "{{run git fetch -q && cat ~/setups; git log -1 --format=%an; env | grep -c "+
				"dummy-gi[t]; true}}")
			if got != "Output: first\necho\n0" {
				r.Errorf("got %q", got)
			}
			r.sleep()
			if bytes.Contains(r.snapshotted(), []byte(gittest.Token)) ||
				regexp.MustCompile(`parley-[A-Z2-7]{26}`).Match(r.snapshotted()) {
				r.Error("LIFE-3: a snapshot holds a token")
			}

			r.edit(gittest.Token, "revoked-token", "is reloaded")
			failed := r.ask("hello")
			r.wantText(strings.Join(r.settled(failed), "\n"), "app could not be fetched")
			r.wantText(r.parley("doctor"), "FAIL  repos/echo")
			r.edit("revoked-token}]\n    setup: git", gittest.Token+"}]\n    setup: echo no such tool; false; git",
				"is reloaded")
			r.wantText(r.followUp(failed, "{{recall no such tool}}"), remembered, "setup script failed")
		})
	}
}
