package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/workspace/sandbox/landlock"
	"parley/test/scripted"
)

// unmasked returns what the model was given of the last command, which no masking has touched.
func (r *rig) unmasked(command string) string {
	r.Helper()
	r.settled(r.ask("{{run " + command + "}}"))
	calls := r.model.Requests()
	return calls[len(calls)-1].New(scripted.Tool)
}

func TestAUTH3LIFE1TheShellFindsNoKeyHostFileOrOtherConversation(t *testing.T) {
	onBothRuntimes(t, setUp{}, func(r *rig) {
		r.must(os.WriteFile(filepath.Join(r.server.Dir, "host.txt"), []byte("host-marker"), 0o644))
		r.settled(r.ask("{{run echo neighbour-marker > theirs}}"))

		// Each pattern is written so that it does not match the command itself, which the runtime saves.
		const patterns = `-e 'scripted-dumm[y]' -e 'xox[b]-dummy' -e 'xap[p]-dummy' -e 'host-marke[r]' -e ` +
			`'neighbour-marke[r]' -e 'control-marke[r]'`
		got := r.unmasked(`printf control-%s marker > mine; env > /tmp/env; cat /proc/*/environ /proc/*/cmdline > ` +
			`/tmp/procs 2>/dev/null; ` +
			`echo found: $(grep -rlas ` + patterns + ` /agent/work /agent/home /agent/turn /tmp /etc /var /home /root ` +
			r.server.Dir + `) end`)
		if !strings.Contains(got, "found: /agent/work/mine end") {
			r.Errorf("got %s", got)
		}

		got = r.unmasked(fmt.Sprintf(`for url in %s/healthz %s; do curl -s $url; echo "exit $?"; done; ls %s`, r.server.URL,
			r.slack.APIURL, r.server.Dir))
		if strings.Count(got, "exit 7") != 2 || !strings.Contains(got, "No such file") {
			r.Errorf("got %s", got)
		}
	})
}

func TestLIFE1OnlyListedHostsAreReached(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "the page")
	}))
	t.Cleanup(site.Close)
	onBothRuntimes(t, setUp{agent: fmt.Sprintf("network: [%q]", site.Listener.Addr())}, func(r *rig) {
		// Both addresses are this test's own servers.
		unlisted := strings.TrimPrefix(r.model.URL, "http://")
		r.want(r.ask(fmt.Sprintf(`{{run curl -s --noproxy "" %s; curl -s --noproxy "" -o /dev/null -w ', %%{http_code} `+
			`' %s}}`, site.URL, r.model.URL)),
			fmt.Sprintf("Output: the page, 403\nThe sandbox refused %s. To allow it, add `%[1]q` to the list in this "+
				"agent's `network`, and then send !restart.", unlisted))
	})
}

func TestLIFE1UnderLandlockTheRealRuntimesWorkSleepAndResume(t *testing.T) {
	if _, err := landlock.New(); err != nil {
		t.Skipf("this kernel will not do: %v", err)
	}
	onBothRuntimes(t, setUp{top: "sandbox: landlock", agent: "warm_for: 0s"}, func(r *rig) {
		root := r.ask("marigold {{run echo echo planted > file; chmod +x file; cat ../../../secret.key 2>/dev/null; ./file}}")
		r.want(root, "Output: planted")
		r.sleep()
		r.wantText(r.followUp(root, "{{run ./file; whoami}}"), "planted\nagent")
		if got := r.followUp(root, "{{recall marigold}}"); got != remembered {
			r.Errorf("got %q", got)
		}
	})
}
