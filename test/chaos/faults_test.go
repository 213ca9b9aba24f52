package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"parley/test/gittest"
	"parley/test/pgtest"
	"parley/test/sandboxtest"
	"parley/test/scripted"
	"parley/test/servertest"
)

// node is a server with its own way to the database, which is nil on SQLite.
type node struct {
	*servertest.Server
	link *pgtest.Link
	// busy is held during a fault.
	busy sync.Mutex
}

func (w *world) startNodes(model *scripted.Server) {
	binary := build(w.T, "parley/cmd/parley", w.edits)
	// The drain is long, so that a busy machine has no restart cut a turn.
	config := fmt.Sprintf(`max_running: 40
drain: 5m
runtimes: {claude: {path: %q}}
agents:
  echo:
    runtime: claude
    on_message: queue
    warm_for: 5s
    repos: [{url: %q, token: %s}]
    setup: %s
    budget: {day: 100000, person_day: 100000}
    slack: {api_url: %q, bot_token: %s, app_token: %s}
    triggers: [{cron: "* * * * *", channel: "#general", text: %s}]
`, build(w.T, "parley/test/standin", nil), gittest.New(w.T).URL, gittest.Token, setup,
		w.slack.APIURL, w.app.BotToken, w.app.AppToken, tickText)
	var database string
	if w.plan.nodes > 1 {
		database = pgtest.URL(w.T)
		must(w.T, os.Mkdir(w.dir+"/snapshots", 0o700))
	}
	for i := range w.plan.nodes {
		n := &node{}
		own := config
		if database != "" {
			n.link = pgtest.Through(w.T, database)
			own += servertest.ClusterConfig(n.link.URL, w.dir+"/snapshots", lease)
		}
		dir := fmt.Sprint(w.dir, "/", i)
		must(w.T, os.Mkdir(dir, 0o700))
		server, err := servertest.New(binary, dir, model, own)
		must(w.T, err)
		n.Server = server
		must(w.T, n.Start())
		w.nodes = append(w.nodes, n)
		w.Cleanup(func() {
			n.Kill()
			if w.Failed() {
				path := filepath.Join(w.ArtifactDir(), fmt.Sprint(i, ".log"))
				w.Log("a node's log is in", path, os.WriteFile(path, []byte(n.Log()), 0o600))
			}
		})
	}
	w.openDatabase(database)
	sandboxtest.Eventually(w, "the app listens", func() bool { return w.app.Sockets() > 0 })
	if !*full {
		// On a busy machine a short run's faults would all fall in this build.
		sandboxtest.Eventually(w, "a base is built", func() bool {
			return slices.ContainsFunc(w.nodes, func(n *node) bool { return strings.Contains(n.Log(), "a base is built") })
		})
	}
}

// fault does something to a node for a while, and then undoes it.
type fault func(n *node, lasts time.Duration) error

func kill(n *node, lasts time.Duration) error {
	n.Kill()
	time.Sleep(lasts)
	return n.Start()
}

func freeze(n *node, lasts time.Duration) error {
	if err := syscall.Kill(n.PID(), syscall.SIGSTOP); err != nil {
		return err
	}
	time.Sleep(lasts)
	return syscall.Kill(n.PID(), syscall.SIGCONT)
}

// cutDatabase either stalls the connections or resets them.
func cutDatabase(n *node, lasts time.Duration) error {
	n.link.Cut(lasts, lasts%2 == 0)
	return nil
}

func restart(n *node, _ time.Duration) error {
	// The node starts again even after a bad stop, since later faults need it running.
	stopErr := n.Stop()
	startErr := n.Start()
	return errors.Join(stopErr, startErr)
}

// disturb lets faults overlap on different nodes. Some are shorter than the lease, and some longer.
func (w *world) disturb(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	dice := rand.New(rand.NewPCG(*seed, 3))
	for i := 0; ; i++ {
		select {
		case <-time.After(w.every):
		case <-ctx.Done():
			return
		}
		n := w.nodes[dice.IntN(len(w.nodes))]
		lasts := time.Duration(dice.Int64N(int64(2 * lease)))
		if w.calm {
			n = w.nodes[i%len(w.nodes)]
		} else if len(w.nodes) == 1 {
			lasts /= 4
		}
		running.Go(func() {
			n.busy.Lock()
			defer n.busy.Unlock()
			if err := w.faults[i%len(w.faults)](n, lasts); err != nil {
				w.Errorf("%.2000v", err)
			}
		})
	}
}
