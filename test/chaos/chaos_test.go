package chaos

import (
	"flag"
	"os"
	"testing"
	"time"

	"parley/test/pgtest"
)

var (
	full = flag.Bool("chaos.full", false, "send 10,000 messages, and try the builds that should fail")
	seed = flag.Uint64("chaos.seed", 1, "chooses the messages and the faults")
)

func TestMain(m *testing.M) {
	defer pgtest.Stop()
	var err error
	if programs, err = os.MkdirTemp("", "chaos"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs)
	m.Run()
}

var allFaults = []fault{kill, kill, freeze, cutDatabase, restart}

func TestTURN3TURN4TURN14ThreeNodesUnderFaults(t *testing.T) {
	p := plan{nodes: 3, threads: 20, messages: 300, perSecond: 20, faults: allFaults, every: 2 * time.Second}
	if *full {
		p.threads = 500
		p.messages = 10_000
		p.every = 5 * time.Second
	}
	p.run(t).expect(t)
}

func TestTURN3TURN4TURN14OneNodeOnSQLiteUnderFaults(t *testing.T) {
	faults := []fault{kill, kill, freeze, restart}
	p := plan{nodes: 1, threads: 20, messages: 200, perSecond: 25, faults: faults, every: 2 * time.Second}
	p.run(t).expect(t)
}

func TestTURN13ARollingRestartCutsNothing(t *testing.T) {
	p := plan{
		nodes: 3, threads: 20, messages: 200, perSecond: 25,
		faults: []fault{restart}, every: 1500 * time.Millisecond, calm: true,
	}
	v := p.run(t)
	v.expect(t)
	if v.cut > 0 {
		t.Errorf("%d turns were cut", v.cut)
	}
}

func TestTheCheckerFailsABuildThatLacksAGuard(t *testing.T) {
	if !*full {
		t.Skip("`make chaos` runs this")
	}
	const findLane = "\tlane, err := laneOf(ctx, tx, app, m)\n"
	for name, edits := range map[string][]edit{
		"the duplicate key": {{"pipeline/inbox/inbox.go", findLane, "\tm.ID += chat.MessageID(store.NewID())\n" + findLane}},
		"the owner's node and epoch": {
			{"store/conversations.sql.gen.go", "AND epoch = $2", "AND epoch >= $2"},
			{"store/conversations.sql.gen.go", "AND n.id <> $2)", "AND FALSE)"},
			{"store/nodes.sql.gen.go", "c.node <> $2)", "c.node <> $2 AND FALSE)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := plan{nodes: 3, threads: 20, messages: 200, perSecond: 20, faults: allFaults, every: 2 * time.Second}
			p.edits = edits
			v := p.run(t)
			if len(v.problems) == 0 {
				t.Fatal("the checker found nothing")
			}
			t.Logf("%d problems, such as: %.200s", len(v.problems), v.problems[0])
		})
	}
}
