package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/internal/app/config"
	"parley/internal/runtime/claude"
	gh "parley/test/githubtest"
	"parley/test/gittest"
)

// commitFile makes a commit on top of a ref that adds one file, and moves the ref there.
func commitFile(host *gittest.Host, ref, path, content string) (commit string) {
	return host.Run(fmt.Sprintf(`export GIT_INDEX_FILE=index-of-test; git read-tree %[1]s
		blob=$(git hash-object -w --stdin <<'END'
%[3]s
END
		)
		git update-index --add --cacheinfo "100644,$blob,%[2]s"
		git update-ref %[1]s $(git commit-tree -p %[1]s -m added $(git write-tree)); git rev-parse %[1]s`,
		ref, path, content))
}

const trunk = "refs/heads/trunk"

// thread is all that the agent has posted, once m has had its outcome.
func (r *rig) thread(m message) string { return strings.Join(r.settled(m), "\n") }

func TestENV2ASecretIsReadInsideAndMaskedEverywhereOutside(t *testing.T) {
	const key, line1, line2 = "sk-team-Zq81xLm4", "Qw3r<Ty&90Uiop", "As7dFg6hJk5l"
	settings := fmt.Sprintf(`env: {MODE: test, PATH: "~/bin:$PATH"}
    secrets: {OPENAI_API_KEY: %s, PEM: "%s\n%s"}`, key, line1, line2)
	onBothRuntimes(t, setUp{top: operators, agent: settings}, func(r *rig) {
		r.slack.Unlimited()
		root := r.ask(`{{run echo "$MODE $PATH"; echo $OPENAI_API_KEY $PEM | tee text; printf '\0%s' "$PEM" >binary}}`)
		r.wantText(r.thread(root), "Output: test ", "/agent/home/bin:/usr", "[secret] [secret] [secret]")
		requests := r.model.Requests()
		r.wantText(requests[len(requests)-1].Body, key, line2)

		r.wantText(r.answer(r.reply(ana, root, "{{attach binary}}")).Body(), "the file holds a secret")
		r.reply(ana, root, "{{attach text}}")
		r.settled(r.reply(ben, root, "{{say Next.}}"))
		shared := slices.DeleteFunc(r.app.Posts(root), func(m message) bool { return len(m.Files) == 0 })
		if len(shared) != 1 || string(shared[0].Files[0].Content) != "[secret] [secret] [secret]\n" {
			r.Errorf("it attached %+v", shared)
		}

		transcript := r.caller().call(http.StatusOK, "GET /v1/conversations/"+r.newest()+"/transcript", "").Raw
		r.wantText(transcript, "[secret] [secret] [secret]")
		outside := fmt.Sprint(r.app.Posts(root), transcript, r.server.Log())
		for _, value := range []string{key, line1, line2} {
			if strings.Contains(outside, value) {
				r.Errorf("%s is shown", value)
			}
		}
	})
}

func TestENV7AServiceIsUpBeforeTheFirstTurnAndAfterAResume(t *testing.T) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(found) == 0 {
		t.Fatal("PostgreSQL is not installed; run `make test`")
	}
	settings := fmt.Sprintf(`warm_for: 0s
    env: {PATH: "%s:$PATH", PGDATA: ~/db, PGHOST: localhost, PGDATABASE: postgres}
    setup: initdb --no-sync
    services: {db: {run: postgres -k /tmp -F, ready: pg_isready}}`, found[0])
	onBothRuntimes(t, setUp{agent: settings}, func(r *rig) {
		root := r.ask(`{{run psql -c 'create table kept as select 42'}}`)
		r.want(root, "Output: SELECT 1")
		r.wantText(r.model.Requests()[0].Body, "/tmp/services/db.log")
		r.sleep()
		if bytes.Contains(r.snapshotted(), []byte("ready to accept connections")) {
			r.Error("a snapshot holds the log")
		}
		got := r.followUp(root, `{{run psql -Atc 'table kept'; cat /tmp/services/db.log}}`)
		r.wantText(got, "Output: 42", "database system was shut down at")
	})
}

func TestENV8AServiceThatIsNeverReadyIsNamedAndTheTurnGoesOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{agent: `secrets: {PASSWORD: Zq81xLm4Zq81}
    services: {web: {run: 'echo "no luck with $PASSWORD"; sleep 900', ready: "false", timeout: 1s}}`})
	root := r.ask("{{say First.}}")
	r.wantText(r.thread(root), "web", "was not ready within 1s", "no luck with [secret]", "First.")
	r.wantText(r.model.Requests()[0].Body, "was not ready")
	if got := r.thread(r.reply(ana, root, "{{say Second.}}")); strings.Count(got, "no luck") != 1 {
		r.Errorf("the thread shows %q", got)
	}
}

func TestENV4AWrongFileNamesItsLineAndTheTurnGoesOn(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	commitFile(host, trunk, ".parley.yaml", "setup: touch ~/set-up\nnetwork: [public]")
	r := newRig(t, claude.Name, setUp{agent: repoOn(host)})
	const look = "{{run test -e ~/set-up && echo set up $MODE || echo bare}}"
	r.wantText(r.thread(r.ask(look)), ".parley.yaml:2", "only the owner can set that", "Output: bare")

	commitFile(host, trunk, ".parley.yaml", "setup: touch ~/set-up\nenv: {MODE: mended}")
	r.want(r.ask(look), "Output: set up mended")
}

func TestENV5ADevcontainersLeftOutKeysAreNamed(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	commitFile(host, trunk, ".devcontainer/devcontainer.json", `{ // for the editor
		"features": {"ghcr.io/devcontainers/features/go:1": {}}, "postStartCommand": "false",
		"containerEnv": {"NOTES": "${containerWorkspaceFolder}/CLAUDE.md", "KEY": "${localEnv:MODEL_KEY}"},
		"postCreateCommand": "cp $NOTES ~/notes",
	}`)
	r := newRig(t, claude.Name, setUp{agent: repoOn(host)})
	r.wantText(r.thread(r.ask(`{{run echo "$(cat ~/notes) ($KEY)"}}`)),
		"features", "postStartCommand", "containerEnv.KEY", "Output: Project note gamma. ()")
}

func TestENV3ENV4APullRequestBringsNoRecipeAndAForkGetsNoSecret(t *testing.T) {
	t.Parallel()
	f := newForge(t, claude.Name)
	// The repository is public, and a fork gets no secret even where other threads with outsiders do.
	const secrets = "\n    secrets: {KEY: Zq81xLm4Zq81}\n    secrets_with_outsiders: true"
	f.edit("warm_for: 0s", "warm_for: 0s"+secrets, "is reloaded")
	const file = "env: {FROM: %s, PATH: $PWD/bin:$PATH}\nsetup: touch ~/%[1]s\n" +
		"services: {a: {run: touch /tmp/%[1]s; sleep 900, ready: ls /tmp/%[1]s}}"
	commitFile(f.host, trunk, ".parley.yaml", fmt.Sprintf(file, "trunk"))
	head := commitFile(f.host, "refs/heads/dev", ".parley.yaml", fmt.Sprintf(file, "pull"))
	f.host.Run("git update-ref refs/pull/1/head dev; git update-ref refs/pull/2/head dev")
	const look = `{{run echo from $FROM with $KEY $(ls -d ~/trunk ~/pull /tmp/trunk /tmp/pull 2>/dev/null) \
		$(echo $PATH | grep -o work/bin) only}}`

	own := f.Open(gh.Issue{By: gh.Ana, Branch: "dev", Commit: head})
	f.wantText(f.comment(own, look), "from trunk with [secret] /agent/home/trunk /tmp/trunk work/bin only")
	fork := f.Open(gh.Issue{By: gh.Eve, Branch: "dev", Commit: head, Fork: true})
	f.wantText(f.comment(fork, look), "from trunk with only")
}

// A variable that Parley comes to set in a sandbox has to be reserved, or a repository could undo what it is for.
func TestENV1NoVariableThatParleySetsCanBeReplaced(t *testing.T) {
	t.Parallel()
	const service = "\n    services: {a: {run: env -0 >/tmp/a; mv /tmp/a /tmp/all; sleep 900, ready: ls /tmp/all}}"
	r := newRig(t, claude.Name, setUp{agent: repoOn(gittest.New(t)) + service})
	got := r.thread(r.ask(`{{run cut -zd= -f1 /tmp/all | xargs -0}}`))
	r.wantText(got, "HTTPS_PROXY", "GIT_CONFIG_COUNT")
	free := []string{"Output:", "LANG", "USER", "SHLVL", "_"}
	for name := range strings.FieldsSeq(got) {
		read := func(string) ([]byte, error) { return []byte("env:\n  " + name + ": x"), nil }
		if found, _ := config.FindRecipe(read, ".", true); found.Problem == "" && !slices.Contains(free, name) {
			t.Errorf("a repository can set %s", name)
		}
	}
}
