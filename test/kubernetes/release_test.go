package kubernetes

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/test/gittest"
	"parley/test/kubetest"
	"parley/test/scripted"
	"parley/test/slacktest"
)

const chart = "../../packaging/chart"

// release is the chart as installed, under the name parley. It has an agent in Slack for each runtime.
type release struct {
	*testing.T
	cluster   *kubetest.Cluster
	namespace string
	slack     *slacktest.Slack
	apps      map[string]*slacktest.App
	git       *gittest.Host
	model     *scripted.Server
}

const releaseValues = `image: %[1]s
secret: parley
config:
  providers:
    anthropic: {api_key: "${MODEL_KEY}", base_url: "%[2]s"}
    openai: {api_key: {file: MODEL_KEY}, base_url: "%[2]s/v1"}
  agents:
`

const agentValues = `    %[1]s:
      runtime: %[1]s
      spare_for: 0s
      slack: {api_url: %[2]q, bot_token: %[3]s, app_token: %[4]s}
      repos: [{url: %[5]q, token: "${GIT_TOKEN}"}]
      setup: echo set up | tee .git/prepared
`

var bothRuntimes = []string{"claude", "codex"}

// newRelease prepares a namespace that admits only restricted Pods, and returns the values that every release has.
func newRelease(t *testing.T, secrets ...string) (_ *release, values string) {
	c := kubetest.Shared(t)
	r := &release{
		T: t, cluster: c, namespace: c.Namespace(t),
		slack: slacktest.New(), apps: map[string]*slacktest.App{}, git: gittest.New(t),
		model: scripted.New(scripted.Obey),
	}
	t.Cleanup(r.slack.Close)
	r.slack.Unlimited()
	t.Cleanup(r.model.Close)

	r.kubectl("label", "namespace", r.namespace, "pod-security.kubernetes.io/enforce=restricted")
	create := []string{"create", "secret", "generic", "parley"}
	for _, secret := range append(secrets, "MODEL_KEY="+scripted.Key, "GIT_TOKEN="+gittest.Token) {
		create = append(create, "--from-literal", secret)
	}
	r.kubectl(create...)

	values = fmt.Sprintf(releaseValues, c.ParleyImage(t), r.expose(r.model.URL))
	api, repository := r.expose(r.slack.APIURL), r.expose(r.git.URL)
	for _, runtime := range bothRuntimes {
		app := r.slack.Install(runtime)
		r.apps[runtime] = app
		values += fmt.Sprintf(agentValues, runtime, api, app.BotToken, app.AppToken, repository)
	}
	t.Cleanup(r.finish)
	return r, values
}

// expose returns the address at which Pods reach a server on loopback.
func (r *release) expose(address string) string {
	u, err := url.Parse(address)
	must(r, err)
	u.Host = r.cluster.Expose(r, "tcp", u.Host)
	return u.String()
}

func (r *release) finish() {
	for _, violation := range r.slack.Violations() {
		r.Error(violation)
	}
	if r.Failed() {
		for _, args := range [][]string{
			{"get", "events"},
			{"logs", "--prefix", "--tail=100", "-l", "app.kubernetes.io/component=server"},
		} {
			out, _ := r.cluster.Command("kubectl", append(args, "-n", r.namespace)...).CombinedOutput()
			r.Logf("%s", out)
		}
	}
}

// install installs or upgrades the release, and waits until its servers are ready.
func (r *release) install(values string, flags ...string) {
	r.Helper()
	args := append([]string{"upgrade", "--install", "parley", chart, "-n", r.namespace, "-f", "-"}, flags...)
	helm := r.cluster.Command("helm", args...)
	helm.Stdin = strings.NewReader(values)
	kubetest.Output(r, helm)
	r.awaitServers()
}

// awaitServers fails at once if a server has had to be started again.
func (r *release) awaitServers() {
	r.Helper()
	kubetest.Eventually(r, "the servers are ready", func() bool {
		all := gjson.Get(r.kubectl("get", "statefulsets,pods", "-l", "app.kubernetes.io/name=parley", "-o", "json"), "items")
		set := all.Get("0")
		ready := int64(0)
		for _, server := range all.Array()[1:] {
			status := server.Get("status.containerStatuses.0")
			if status.Get("restartCount").Int() > 0 {
				r.Fatalf("a server ended: %s", status.Get("lastState.terminated.message"))
			}
			current := server.Get("metadata.labels.controller-revision-hash").Str == set.Get("status.updateRevision").Str
			if current && status.Get("ready").Bool() && !server.Get("metadata.deletionTimestamp").Exists() {
				ready++
			}
		}
		noticed := set.Get("status.observedGeneration").Int() == set.Get("metadata.generation").Int()
		return noticed && ready == set.Get("spec.replicas").Int()
	})
}

func (r *release) kubectl(args ...string) string {
	r.Helper()
	return r.cluster.Kubectl(r, append([]string{"-n", r.namespace}, args...)...)
}

func (r *release) parley(server string, args ...string) string {
	r.Helper()
	return r.kubectl(append([]string{"exec", server, "--", "parley"}, args...)...)
}

// get fetches a page through the release's service. It returns an error's text if there is none.
func (r *release) get(path string) string {
	client := &http.Client{Transport: &http.Transport{DialContext: r.cluster.Dial, DisableKeepAlives: true}}
	resp, err := client.Get("http://" + r.service() + path)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	must(r, err)
	return string(page)
}

func (r *release) service() string {
	return r.kubectl("get", "service", "parley", "-o", "jsonpath={.spec.clusterIP}:{.spec.ports[0].port}")
}

// thread is a conversation with one agent.
type thread struct {
	*release
	runtime string
	app     *slacktest.App
	root    slacktest.Message
}

func (r *release) ask(runtime, text string) thread {
	app := r.apps[runtime]
	root := r.slack.Say(slacktest.Ana, slacktest.General, app.Mention()+" "+slacktest.Escape(text))
	return thread{r, runtime, app, root}
}

func (th thread) reply(text string) { th.slack.Reply(slacktest.Ana, th.root, slacktest.Escape(text)) }

func (th thread) text() (all string) {
	for _, post := range th.app.Posts(th.root) {
		all += post.Body() + "\n" + post.Plain() + "\n"
	}
	return all
}

// shows waits until the agent has posted a text, which it must have done only once.
func (th thread) shows(text string) {
	th.Helper()
	defer func() {
		if th.Failed() {
			th.Logf("the thread shows:\n%s", th.text())
		}
	}()
	kubetest.Eventually(th, "the thread shows "+text, func() bool { return strings.Contains(th.text(), text) })
	if n := strings.Count(th.text(), text); n != 1 {
		th.Errorf("the thread shows %q %d times", text, n)
	}
}

// answers waits for a text, and then until its turn is over.
func (th thread) answers(text string) {
	th.Helper()
	th.shows(text)
	kubetest.Eventually(th, "the turn is over", func() bool { return th.app.Status(th.root) == "" })
}

// doMainJob has each runtime's agent change a prepared checkout and push it, and then go on in the same thread.
func (r *release) doMainJob() (threads []thread) {
	r.Helper()
	const job = "marigold {{run echo by %[1]s > work && git add work && git commit -qm 'Work of %[1]s' && " +
		"git push -q && echo pushed after $(cat .git/prepared) as $(id -u)}}"
	for _, runtime := range bothRuntimes {
		threads = append(threads, r.ask(runtime, fmt.Sprintf(job, runtime)))
	}
	for _, th := range threads {
		th.answers("pushed after set up as 1000")
		branch := r.git.Run("git log --all --source --format=%S --grep 'Work of " + th.runtime + "'")
		wantText(r, branch, "refs/heads/parley/")
		wantText(r, r.git.Run("git show "+branch+":work"), "by "+th.runtime)
	}
	wantWork(threads, "warm")
	return threads
}

// wantWork checks that each conversation has the file of its main job. The label tells this answer from the others.
func wantWork(threads []thread, label string) {
	for _, th := range threads {
		th.reply("{{run echo " + label + " $(cat work)}}")
	}
	for _, th := range threads {
		th.Helper()
		th.answers(label + " by " + th.runtime)
	}
}
