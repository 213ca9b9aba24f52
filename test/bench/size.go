package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/internal/runtime/pinned"
	"parley/internal/workspace/sandbox/inside"
	"parley/test/pgtest"
	"parley/test/scripted"
	"parley/test/servertest"
	"parley/test/slacktest"
)

// sizes measures what an awake conversation and an answer cost a server, its sandboxes and PostgreSQL.
func sizes(binary, dir string) error {
	if err := sizeOnPostgreSQL(binary, filepath.Join(dir, "cluster")); err != nil {
		return err
	}
	for _, release := range []pinned.Release{claude.Release, codex.Release} {
		if err := sizeOfAgent(binary, filepath.Join(dir, release.Name), release); err != nil {
			return err
		}
	}
	return nil
}

func sizeOnPostgreSQL(binary, dir string) error {
	const awake, batch, rest = 500, 50, 20 * time.Second
	database, err := pgtest.Lasting()
	if err != nil {
		return err
	}
	defer pgtest.Stop()
	postgres, err := pgtest.PID()
	if err != nil {
		return err
	}
	snapshots := filepath.Join(dir, "snapshots")
	if err := os.MkdirAll(snapshots, 0o700); err != nil {
		return err
	}
	top := servertest.ClusterConfig(database, snapshots, 30*time.Second) + fmt.Sprint("max_running: ", awake)
	return with(binary, dir, setUp{top: top, agent: "warm_for: 1h, spare_for: 0s"}, func(b bench) error {
		threads := make([]slacktest.Message, awake)
		empty := b.use(postgres)
		time.Sleep(rest)
		before := b.use(postgres)
		before.printCPU("A second with none awake", empty, rest.Seconds())
		for _, kind := range []string{"A new thread's answer", "A warm thread's answer"} {
			for i := 0; i < awake; i += batch {
				if _, err := b.answer(threads[i : i+batch]); err != nil {
					return err
				}
			}
			time.Sleep(5 * time.Second) // for the snapshots
			after := b.use(postgres)
			after.printCPU(kind, before, awake)
			before = after
		}
		time.Sleep(rest)
		full := b.use(postgres)
		full.printCPU(fmt.Sprint("A second with ", awake, " awake"), before, rest.Seconds())
		fmt.Printf("%-34s server %.2f MiB, %.1f descriptors; sandbox %.1f MiB\n", "An awake conversation",
			(full.memory-empty.memory)/awake, (full.descriptors-empty.descriptors)/awake,
			sandboxMemory(b.server.PID())/awake)
		return nil
	})
}

func sizeOfAgent(binary, dir string, release pinned.Release) error {
	const awake = 8
	program, ok := release.Find(filepath.Join(filepath.Dir(binary), "runtimes"))
	if !ok {
		return errors.New("run `make runtimes` first")
	}
	s := setUp{runtime: release.Name, program: program, agent: "spare_for: 0s"}
	s.script = func(c *scripted.Call) { c.Say("Hello.") }
	return with(binary, dir, s, func(b bench) error {
		if _, err := b.answer(make([]slacktest.Message, awake)); err != nil {
			return err
		}
		time.Sleep(5 * time.Second)
		fmt.Printf("%-34s %.0f MiB\n", "A sandbox with "+release.Name, sandboxMemory(b.server.PID())/awake)
		return nil
	})
}

// use is what has been used so far, and what the server holds now.
type use struct {
	server, database    time.Duration
	memory, descriptors float64
}

func (b bench) use(postgres int) use {
	pid := b.server.PID()
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	u := use{memory: servertest.Mebibytes(pid, "VmRSS"), descriptors: float64(len(descriptors))}
	u.server, _ = cpuTime(pid)
	for _, process := range append(inside.Descendants(postgres), postgres) {
		own, ended := cpuTime(process)
		u.database += own + ended
	}
	return u
}

func (u use) printCPU(name string, before use, count float64) {
	each := func(total time.Duration) string { return millis(time.Duration(float64(total) / count)) }
	server, database := each(u.server-before.server), each(u.database-before.database)
	fmt.Printf("%-34s CPU: server %s, PostgreSQL %s\n", name, server, database)
}

// cpuTime gives a process's own, and that of its children which have ended.
func cpuTime(pid int) (own, ended time.Duration) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, 0 // it has ended, and so counts for its parent
	}
	afterName := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var times [4]time.Duration
	for i := range times {
		ticks, _ := strconv.Atoi(afterName[11+i])
		times[i] = time.Duration(ticks) * tick
	}
	return times[0] + times[1], times[2] + times[3]
}

var proportionalSize = regexp.MustCompile(`(?m)^Pss:\s*(\d+)`)

// sandboxMemory is in MiB, of all that a server has started. A page that several processes share counts once.
func sandboxMemory(server int) (total float64) {
	for _, pid := range inside.Descendants(server) {
		summary, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if found := proportionalSize.FindSubmatch(summary); found != nil {
			kib, _ := strconv.ParseFloat(string(found[1]), 64)
			total += kib / 1024
		}
	}
	return total
}
