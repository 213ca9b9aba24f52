package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"parley/test/gittest"
	"parley/test/kubetest"
	"parley/test/sandboxtest"
	"parley/test/scripted"
	"parley/test/servertest"
	"parley/test/slacktest"
)

const podServerConfig = `sandbox: kubernetes
kubernetes: {image: %q, kubeconfig: %q, pod: %s, reconnect_for: 3s%s}
agents:
  claude:
    runtime: claude
    slack: {api_url: %q, bot_token: %s, app_token: %s}
    repos: [{url: %q, token: %q}]
`

// podServer is a server outside the cluster, with one agent.
type podServer struct {
	*space
	*servertest.Server
	// chat has only what it takes to talk to the agent.
	chat *release
}

// podSetup is what a podServer has besides.
type podSetup struct {
	// onImage gives the agent an image that lacks Parley.
	onImage bool
	// registry has nodes keep bases.
	registry bool
	// commit is a script that makes more files for the repository.
	commit string
}

// startPodServer adds settings to the agent's.
func startPodServer(t *testing.T, with podSetup, settings string) podServer {
	s := podServer{space: newSpace(t), chat: &release{T: t, slack: slacktest.New()}}
	t.Cleanup(s.chat.slack.Close)
	s.chat.slack.Unlimited()
	app := s.chat.slack.Install("claude")
	s.chat.apps = map[string]*slacktest.App{"claude": app}
	model := scripted.New(scripted.Obey)
	t.Cleanup(model.Close)

	dir := t.TempDir()
	binary, err := servertest.Build(dir, "parley/cmd/parley")
	must(t, err)
	runtimes, err := filepath.Abs("../../bin/runtimes")
	must(t, err)
	must(t, os.Symlink(runtimes, filepath.Join(dir, "runtimes")))
	if with.onImage {
		image := s.cluster.PushImage(t, "dev:1", v1.Config{Env: []string{"FROM_IMAGE=dev"}}, kubetest.Debian(t))
		settings += "    image: " + image + "\n"
	}
	var registry string
	if with.registry {
		registry = fmt.Sprintf(", registry: %q", s.cluster.Registry+"/bases")
	}
	host := gittest.New(t)
	if with.commit != "" {
		host.Run("cd ../seed; " + with.commit + "; git add .; git commit -qm more; git push -q ../app.git trunk")
	}
	config := fmt.Sprintf(podServerConfig, s.options.Image, s.options.Kubeconfig, s.options.Template, registry,
		s.chat.slack.APIURL, app.BotToken, app.AppToken, host.URL, gittest.Token)
	s.Server, err = servertest.New(binary, dir, model, config+settings)
	must(t, err)
	t.Cleanup(func() {
		s.Kill()
		if t.Failed() {
			t.Log(s.Log())
		}
	})
	s.start()
	return s
}

// start waits for the server to listen to Slack too, which would otherwise take a minute to deliver again.
func (s podServer) start() {
	must(s.space, s.Start())
	kubetest.Eventually(s.space, "the server listens", func() bool { return s.chat.apps["claude"].Sockets() > 0 })
}

const baseHasImage = "a base has its image"

var podName = regexp.MustCompile(`ran in (parley-\w+)`)

// podOf is where the thread's last command of that kind ran.
func podOf(th thread) string {
	all := podName.FindAllStringSubmatch(th.text(), -1)
	return all[len(all)-1][1]
}

func TestPOD5POD6POD7POD8POD10AConversationOutlivesItsPodsAndNoPodOutlivesIt(t *testing.T) {
	t.Parallel()
	s := startPodServer(t, podSetup{onImage: true, registry: true}, `    setup: echo set up by $FROM_IMAGE > .git/prepared
    services:
      web: {run: "echo serving > /tmp/web; sleep 9000", ready: "test -s /tmp/web"}
`)
	const where = "echo ran in $(cat /proc/sys/kernel/hostname)"

	note := s.chat.slack.Upload(slacktest.File{Name: "note.txt", Content: []byte("attached")})
	th := thread{release: s.chat, app: s.chat.apps["claude"]}
	th.root = s.chat.slack.Post(slacktest.Message{
		User: slacktest.Ana, Channel: slacktest.General, Files: []slacktest.File{note},
		Text: th.app.Mention() + slacktest.Escape(" {{run echo one > file; "+where+
			"; echo $(cat .git/prepared /tmp/web ../turn/*/note.txt) $(git log --oneline | wc -l) commits}}"),
	})
	th.answers("set up by dev serving attached")

	// The next thread takes the Pod that was started ahead.
	kubetest.Eventually(t, "a spare is ready", func() bool { return strings.Contains(s.Log(), "a spare is ready") })
	ahead := s.pods(".metadata.name")
	other := s.chat.ask("claude", "{{run "+where+"; echo spare $(cat /tmp/web) $(ls file 2>/dev/null)beside}}")
	other.answers("spare serving beside")
	if !slices.Contains(ahead, podOf(other)) || podOf(other) == podOf(th) {
		t.Errorf("the threads ran in %s and %s, and the Pods were %q", podOf(th), podOf(other), ahead)
	}

	// An eviction between turns, and one in the middle of a turn.
	s.evict(podOf(other))
	other.shows("The sandbox was stopped because its Pod was evicted.")
	sleep := sandboxtest.NewSleep()
	th.reply("{{run echo two > file; " + string(sleep) + "}}")
	kubetest.Eventually(t, "the command runs", sleep.Running)
	s.evict(podOf(th))
	th.answers("This turn was stopped because its Pod was evicted.")

	// The thread resumes from its snapshot once the namespace has room.
	s.kubectl("create", "quota", "full", "--hard", "pods=0")
	kubetest.Eventually(t, "the quota holds", func() bool {
		return s.kubectl("get", "quota", "full", "-o", "jsonpath={.status.used.pods}") != ""
	})
	kubetest.Eventually(t, "the base has its image", func() bool { return strings.Contains(s.Log(), baseHasImage) })
	th.reply("{{run echo resumed with $(cat file) and $FROM_IMAGE; echo three > file; " + where + "}}")
	th.shows("The cluster has no room for this conversation's sandbox yet.")
	s.kubectl("delete", "quota", "full")
	th.answers("resumed with one and dev")
	wantText(t, s.kubectl("get", "pod", podOf(th), "-o", "jsonpath={.spec.containers[0].image}"), "/bases@sha256:")
	wantText(t, th.text(), "lacks the changes of the last 1 turn(s)")
	if strings.Contains(th.text(), "memory could not be reopened") {
		t.Error("the agent has lost its memory")
	}
	th.reply("{{attach file}}")
	kubetest.Eventually(t, "the file is attached", func() bool {
		return slices.ContainsFunc(th.app.Posts(th.root), func(m slacktest.Message) bool {
			return len(m.Files) == 1 && string(m.Files[0].Content) == "three\n"
		})
	})

	// With no server, nothing goes on running. The next server deletes what is left.
	s.Kill()
	left := s.pods(".metadata.name")
	kubetest.Eventually(t, "no Pod runs", func() bool { return !slices.Contains(s.pods(".status.phase"), "Running") })
	s.start()
	kubetest.Eventually(t, "the dead server's Pods are gone", func() bool {
		return !slices.ContainsFunc(s.pods(".metadata.name"), func(name string) bool { return slices.Contains(left, name) })
	})
	th.reply("{{run echo restarted with $(cat file)}}")
	th.answers("restarted with three")
	must(t, s.Stop())
	s.awaitNoPod()
}
