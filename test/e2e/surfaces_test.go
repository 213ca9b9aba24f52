package e2e

import (
	"bytes"
	"fmt"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/discordtest"
	gh "parley/test/githubtest"
	"parley/test/gittest"
	"parley/test/lineartest"
	"parley/test/surfacetest"
	"parley/test/teamstest"
	"parley/test/webtest"
)

// forge is a rig whose agent is a GitHub App, on a real git host.
type forge struct {
	*rig
	*gh.GitHub
	host *gittest.Host
}

func keyFile(t testing.TB, g *gh.GitHub) string {
	path := filepath.Join(t.TempDir(), "app.pem")
	if err := os.WriteFile(path, []byte(g.Options.PrivateKey), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func newForge(t *testing.T, runtime string) forge {
	f := forge{GitHub: gh.New(t, webtest.Serve), host: gittest.New(t)}
	surfacetest.SkipIfUnchecked(t)
	f.Public, f.host.Grants = true, f.Grants
	f.host.Run("mkdir ../acme; ln -s ../app.git ../acme/app.git; git update-ref refs/pull/1/head dev; git update-ref " +
		"refs/pull/2/head dev")
	// For one runtime the repository is also in repos, with a branch to start from.
	site := strings.TrimSuffix(f.host.URL, "/app.git")
	repos := map[string]string{codex.Name: "repos: [{url: " + site + "/acme/app.git, branch: dev}]\n    "}[runtime]
	f.rig = newRig(t, runtime,
		setUp{agent: repos + fmt.Sprintf(
			"warm_for: 0s\n    setup: touch ~/set-up\n    github: {app_id: '42', private_key: {file: %s}, webhook_secret: "+
				"%s, url: %q, api_url: %q}",
			keyFile(t, f.GitHub), f.Options.WebhookSecret, site, f.URL)})
	f.until("both apps listen", func() bool { return strings.Count(f.server.Log(), "msg=listening") == 2 })
	hook, _ := url.Parse(f.server.URL + "/github/echo/events")
	f.To = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL, r.Out.Host = hook,
			"parley.example"
	}}
	return f
}

// comment returns the answer, once the conversation is asleep again.
func (f forge) comment(number int, text string) string {
	f.Helper()
	before := len(f.Answers(number))
	f.Say(gh.Ana, number, "@echo "+text)
	f.until(text+" is answered", func() bool { return len(f.Answers(number)) > before })
	f.sleep()
	f.until("the tokens are revoked", func() bool { return len(f.GitTokens()) == 0 })
	return f.Answers(number)[before]
}

func TestLIFE8LIFE10FORGE13FixItHerePushesToThePullRequest(t *testing.T) {
	t.Parallel()
	for _, runtime := range []string{claude.Name, codex.Name} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			f := newForge(t, runtime)
			head := f.host.Run("c=$(git commit-tree -p dev -m proposed dev^{tree}); for r in heads/dev pull/1/head " +
				"pull/2/head; do git update-ref refs/$r $c; done; echo $c")
			pull := f.Open(gh.Issue{By: gh.Ana, Branch: "dev", Commit: head})
			f.Say(gh.Eve, pull, "@echo {{say stranger}}")
			// Git tries no token twice, so the checkout shows that it is lent none that is too new.
			f.With(func() { f.TokenLag = 2 * time.Second })
			f.wantText(f.comment(pull, "{{run git log -1 --format=%s; echo mended > fix; ls ~}}"), "proposed", "set-up")
			f.With(func() { f.TokenLag = 0 })
			f.wantText(f.comment(pull,
				"fix it here {{run git add fix; git commit -qm mended; git push -q; git push -q origin HEAD:trunk}}"),
				"never pushes to the default branch")
			f.wantText(f.host.Run("git show dev:fix; git log -1 --format=%s trunk"), "mended\nfirst")

			fork := f.Open(gh.Issue{By: gh.Eve, Branch: "dev", Commit: head, Fork: true})
			f.host.Run("git update-ref refs/pull/2/head $(git commit-tree -p " + head + " -m sneaked dev^{tree})")
			f.wantText(f.comment(fork,
				"{{run git log -1 --format=%s; ls ~ | grep -c set-up; git push -q origin HEAD:refs/heads/x || echo refused}}"),
				"proposed\n0", "refused")

			issue := f.Open(gh.Issue{By: gh.Ana})
			f.wantText(f.comment(issue, "{{run git log -1 --format=%s; git commit -q --allow-empty -m new; git push -q}}"),
				map[string]string{claude.Name: "first", codex.Name: "mended"}[runtime])
			f.wantText(f.comment(issue, `{{tool open_pull_request {"title":"New","text":"For @eve."} }}`), "/pull/4")
			base := map[string]string{claude.Name: `"base":"trunk"`, codex.Name: `"base":"dev"`}[runtime]
			f.wantText(f.PullRequests()[0].Raw, base, `"head":"parley/`+f.newest(), "for ana on github")
			if len(f.Answers(pull)) != 2 || strings.Contains(f.server.Log()+fmt.Sprint(f.model.Requests()), "ghs_") ||
				strings.Contains(fmt.Sprint(f.model.Requests()), "stranger") {
				f.Errorf("a stranger or a token got through: %q", f.Answers(pull))
			}
		})
	}
}

func TestInitAndDoctorKnowEverySurface(t *testing.T) {
	t.Parallel()
	g, l, m, d := gh.New(t, webtest.Serve), lineartest.New(t, webtest.Serve), teamstest.New(t, webtest.Serve),
		discordtest.New(t, webtest.Serve)
	key := keyFile(t, g)
	for on, s := range map[string]struct{ set, wrong, right, refusal, found string }{
		"github": {"api_url=" + g.URL, "41 " + key + " secret", "42 " + key + " secret", "check app_id", "@echo"},
		"linear": {"api_url=" + l.URL, "client wrong secret", "client " + l.Options.ClientSecret + " secret",
			"check the app's id and secret", "@echo in Acme"},
		"discord": {"api_url=" + d.URL, d.Options.Token + " " + discordtest.Ana, d.Options.Token + " " + discordtest.Guild,
			"invite it there", "echo"},
		"teams": {
			fmt.Sprintf("login_url=%s,metadata_url=%[1]s/metadata,service_url=%[1]s/amer", m.URL), "a b c",
			teamstest.AppID + " " + teamstest.Tenant + " " + m.Options.ClientSecret, "is not an id", "the bot signs in",
		},
	} {
		t.Run(on, func(t *testing.T) {
			cmd := exec.Command("parley", "init", "--surface", on, "--set", s.set)
			before, after := "\n\n\n", "\n\n\n"
			if on == "github" {
				cmd.Args = append(cmd.Args, "--existing-app")
				before, after = before+"https://parley.example.com\n", after+"\n"
			}
			cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + newHome(t), "GORACE=atexit_sleep_ms=0"}
			cmd.Stdin = strings.NewReader(before + strings.ReplaceAll(s.wrong+" "+s.right, " ", "\n") + after)
			out, err := cmd.CombinedOutput()
			if err != nil || !regexp.MustCompile(`(?s)`+s.refusal+`.*\nok +`+on+`/echo +`+s.found).Match(out) ||
				bytes.Contains(out, []byte("dummy")) {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	surfacetest.SkipIfUnchecked(t)
}
