package e2e

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/giteatest"
	"parley/test/runtimetest"
	"parley/test/scripted"
	"parley/test/servertest"
)

// The logo is in LFS, and the page's background is in the database. A screenshot must have both colours.
var (
	logoColour       = color.RGBA{R: 255, A: 255}
	backgroundColour = color.RGBA{G: 255, A: 255}
)

// shop is a team's Node project on Gitea, with its private package and its private image.
type shop struct {
	gitea      *giteatest.Server
	repo       *giteatest.Repo
	image      string
	npmToken   string
	imageToken string
	gitToken   string
	// planted is a value that is put everywhere on purpose, to show that a search for the tokens could find them.
	planted string
	// static is empty if the test's own binary can be Parley.
	static string
}

// Each runtime goes one of the two ways, since the image is too large to pull four times.
func TestBUILD13ANodeProjectRunsOnAPrivateImageWithAPrivatePackagePostgreSQLAndChromium(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	t.Run("claude as an ordinary user on bubblewrap 0.8", func(t *testing.T) {
		t.Parallel()
		old, _ := filepath.Abs("../../.tools/bubblewrap-0.8/usr/bin/bwrap")
		_, missing := os.Stat(old)
		s.show(s.newRig(t, claude.Name, func(r *rig) {
			if missing == nil {
				r.useBubblewrap(old, "0.8.")
			}
			r.runClaudeAsOrdinaryUser()
		}))
		if missing != nil {
			t.Skip("this ran on the system's bubblewrap; `make test` installs 0.8 where apt has it")
		}
	})
	t.Run("codex as root", func(t *testing.T) {
		t.Parallel()
		s.show(s.newRig(t, codex.Name, func(*rig) {}))
		if os.Geteuid() != 0 {
			t.Skip("this ran as an ordinary user, as the tests do")
		}
	})
}

func (s *shop) show(r *rig) {
	r.slack.Unlimited()
	for _, e := range r.awaitBuilds(2) {
		if e.State() != "ready" || e.Base.SetupInThreads {
			r.Fatalf("the %s is not built:\n%s", e.Kind, r.parley("environments", "show", e.ID))
		}
	}

	// The base has the package, the service is up, and the agent can use the registry too.
	root := r.ask(`{{run echo $FROM_IMAGE; test -e /usr/bin/perl || echo not the host; ` +
		`echo registry: $(no_proxy= NO_PROXY= npm view @acme/greet version); ` +
		`npm test | grep -E '^# (pass|fail)'; echo $PLANTED | tee mine}}`)
	r.want(root, "Output: the image\nnot the host\nregistry: 1.0.0\n# pass 1\n# fail 0\n"+s.planted)
	conversation := r.newest()

	// The page needs the row that the project's test wrote before the conversation slept.
	r.sleep()
	r.wantText(r.followUp(root, "{{run npm run screenshot 2>&1 | tail -n 3}}"), "written to file shot.png")
	r.followUp(root, "{{attach shot.png}}")
	r.wantScreenshot(root)

	// The second thread has a database of its own.
	r.want(r.ask(`{{run psql -At -c "SELECT count(*) FROM pg_tables WHERE tablename = 'customers'"}}`), "Output: 0")

	s.searchInside(r, root)
	r.must(r.server.Stop())
	s.searchOutside(r, conversation)
}

func newShop(t *testing.T) *shop {
	// Behind any proxy, npm cannot check the certificate of a host that is named by its address.
	gitea := giteatest.Start(t, giteatest.Options{TLS: true, ByName: true})
	s := &shop{
		gitea:      gitea,
		repo:       gitea.NewRepo("shop"),
		npmToken:   gitea.Token("read:package"),
		imageToken: gitea.Token("read:package"),
		gitToken:   gitea.Token("read:repository"),
		planted:    rand.Text(),
	}
	s.pushProject(t)
	s.static = staticParley(t)

	script := exec.CommandContext(t.Context(), "bash", "testdata/showcase/image.sh")
	script.Env = []string{"PATH=/usr/bin:/bin"}
	script.Stderr = t.Output()
	layer, err := script.Output()
	if err != nil {
		t.Fatalf("make the image: %v", err)
	}
	postgres, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	path := "PATH=" + strings.Join(append(postgres, "/usr/bin"), ":")
	s.image = gitea.PushImage("dev:1", []string{path, "FROM_IMAGE=the image"}, layer)
	return s
}

// staticParley builds the binary if this one is linked with C, as under the race detector. An image needs a static one.
func staticParley(t *testing.T) string {
	info, _ := debug.ReadBuildInfo()
	if !slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"}) {
		return ""
	}
	binary, err := servertest.Build(t.TempDir(), "parley/cmd/parley")
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

const shopLock = `{"name": "shop", "lockfileVersion": 3, "packages": {
	"": {"name": "shop", "dependencies": {"@acme/greet": "1.0.0"}},
	"node_modules/@acme/greet": {"version": "1.0.0", "integrity": %q}
}}`

const shopNPMRC = `registry=%s
audit=false
update-notifier=false
fetch-retries=0
`

func (s *shop) pushProject(t *testing.T) {
	integrity := s.gitea.PublishNPM("@acme/greet", "1.0.0",
		map[string]string{"index.js": "module.exports = name => `Hello, ${name}!`;"})
	if err := os.CopyFS(s.repo.Dir, os.DirFS("testdata/showcase/app")); err != nil {
		t.Fatal(err)
	}
	logo := image.NewRGBA(image.Rect(0, 0, 40, 40))
	draw.Draw(logo, logo.Rect, image.NewUniform(logoColour), image.Point{}, draw.Src)
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, logo); err != nil {
		t.Fatal(err)
	}
	s.repo.TrackLFS("*.png")
	s.repo.Push(map[string]string{
		"logo.png":          encoded.String(),
		"package-lock.json": fmt.Sprintf(shopLock, integrity),
		".npmrc":            fmt.Sprintf(shopNPMRC, s.gitea.NPMRegistry()),
	})
}

const shopAgent = `warm_for: 0s
    image: %q
    repos: [{url: %q, user: %s, token: "${GIT_TOKEN}"}]
    network: []
    credentials: [{host: %q, bearer: "${NPM_TOKEN}"}]
    env: {PLANTED: %s}`

// newRig starts a server whose user trusts Gitea's authority, and has signed in to its image registry.
func (s *shop) newRig(t *testing.T, runtime string, prepare func(*rig)) *rig {
	return newRig(t, runtime, setUp{
		top:   "sandbox: bubblewrap",
		agent: fmt.Sprintf(shopAgent, s.image, s.repo.URL, giteatest.User, s.gitea.Host, s.planted),
		prepare: func(r *rig) {
			r.server.Binary = cmp.Or(s.static, r.server.Binary)
			r.server.Env = []string{
				"GIT_TOKEN=" + s.gitToken, "NPM_TOKEN=" + s.npmToken,
				"SSL_CERT_FILE=" + s.gitea.CAFile, "GIT_SSL_CAINFO=" + s.gitea.CAFile,
			}
			docker := filepath.Join(r.server.Dir, ".docker")
			r.must(os.Mkdir(docker, 0o700))
			r.must(os.WriteFile(filepath.Join(docker, "config.json"), s.gitea.DockerConfig(s.imageToken), 0o600))
			prepare(r)
		},
	})
}

// useBubblewrap puts a copy of that program first on the server's PATH.
func (r *rig) useBubblewrap(program, version string) {
	said, err := exec.Command(program, "--version").Output()
	r.must(err)
	r.wantText(string(said), version)
	r.server.Env = append(r.server.Env, "PATH="+filepath.Dir(r.copyProgram(program))+":/usr/bin:/bin")
}

// runClaudeAsOrdinaryUser gives the installation to nobody. The checkout may be closed to that user, so the
// configuration names only a copy of Claude Code.
func (r *rig) runClaudeAsOrdinaryUser() {
	if os.Geteuid() != 0 {
		return
	}
	r.server.Binary = r.copyProgram(r.server.Binary)
	config, err := os.ReadFile(r.server.Config())
	r.must(err)
	copied := r.copyProgram(runtimetest.Program(r, claude.Release))
	onlyClaude := fmt.Appendf(nil, "runtimes: {claude: {path: %q}}\n", copied)
	config = bytes.Replace(config, []byte(programs(r)), onlyClaude, 1)
	r.must(os.WriteFile(r.server.Config(), config, 0o644))
	r.must(os.Chmod(filepath.Dir(r.server.Dir), 0o755))
	r.must(exec.Command("chown", "-R", "65534:65534", r.server.Dir).Run())
	r.server.User = &syscall.Credential{Uid: 65534, Gid: 65534}
}

func (r *rig) copyProgram(program string) string {
	copied := filepath.Join(r.server.Dir, "bin", filepath.Base(program))
	r.must(exec.Command("install", "-D", program, copied).Run())
	return copied
}

func (r *rig) wantScreenshot(root message) {
	r.Helper()
	posts := r.app.Posts(root)
	found := slices.IndexFunc(posts, func(m message) bool { return len(m.Files) > 0 })
	if found < 0 {
		r.Fatalf("the thread has no file: %+v", posts)
	}
	shot, err := png.Decode(bytes.NewReader(posts[found].Files[0].Content))
	r.must(err)
	for at, want := range map[image.Point]color.RGBA{{20, 20}: logoColour, {300, 20}: backgroundColour} {
		if got := color.RGBAModel.Convert(shot.At(at.X, at.Y)); got != want {
			r.Errorf("the screenshot has %v at %v, want %v", got, at, want)
		}
	}
}

// tokens gives each token as it is, and as basic authentication carries it.
func (s *shop) tokens() (all []string) {
	for _, token := range []string{s.npmToken, s.imageToken, s.gitToken} {
		all = append(all, token, giteatest.Basic(token))
	}
	return all
}

// searchInside looks through the sandbox's files and the agent's variables. Setup and the service have each written
// their variables to a file.
func (s *shop) searchInside(r *rig, root message) {
	const command = `{{run cat /proc/*/environ /proc/*/cmdline > /tmp/processes 2>/dev/null; ` +
		`everywhere=$(find / -mindepth 1 -maxdepth 1 ! -name proc ! -name sys ! -type l); ` +
		`echo tokens: $(grep -rlsF -D skip %s $everywhere) end; ` +
		`echo planted: $(grep -rlsF -D skip %s $everywhere)}}`
	r.settled(r.reply(ana, root, fmt.Sprintf(command, grepFor(s.tokens()...), grepFor(s.planted))))
	// The thread would show a token masked, and the model is given it as it is.
	calls := r.model.Requests()
	r.wantText(calls[len(calls)-1].New(scripted.Tool), "tokens: end",
		"/tmp/processes", "/tmp/service.env", "/agent/work/setup.env", "/agent/work/mine")
}

// grepFor gives grep's arguments for the beginning of each text. That keeps a whole token out of the command, and the
// quotes keep the command from finding itself.
func grepFor(texts ...string) string {
	var args []string
	for _, text := range texts {
		args = append(args, fmt.Sprintf("-e %s''%s", text[:10], text[10:20]))
	}
	return strings.Join(args, " ")
}

// searchOutside looks through the server's log and every file of its data folder, with the packs decompressed.
func (s *shop) searchOutside(r *rig, conversation string) {
	// The transcript has the first halves, from the search inside.
	var secondHalves []string
	for _, token := range s.tokens() {
		secondHalves = append(secondHalves, token[len(token)/2:])
	}
	data := filepath.Join(r.server.Dir, "data")
	r.must(os.WriteFile(filepath.Join(data, "log"), []byte(r.server.Log()), 0o600))
	const logged = "msg=listening"
	found := searchFolder(r.TB, data, append(secondHalves, s.planted, logged))
	for _, token := range secondHalves {
		if len(found[token]) > 0 {
			r.Errorf("a token is in %q", found[token])
		}
	}
	for _, control := range []struct{ place, value, pattern string }{
		{"the log", logged, "log"},
		{"the database", s.planted, "parley.db*"},
		{"the unpacked base", s.planted, "bases/*/work/setup.env"},
		{"the base's packs", s.planted, "snapshots/base*/*.zst"},
		{"the conversation's packs", s.planted, "snapshots/" + conversation + "/*.zst"},
	} {
		matches := func(name string) bool {
			matched, _ := filepath.Match(control.pattern, name)
			return matched
		}
		if !slices.ContainsFunc(found[control.value], matches) {
			r.Errorf("the search finds nothing in %s, but only in %q", control.place, found[control.value])
		}
	}
}
