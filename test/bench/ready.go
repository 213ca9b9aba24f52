package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"parley/internal/runtime/claude"
	"parley/internal/workspace/sandbox"
)

// readyWorkspaces measures new threads on a prebuilt base. PROJECT and SETUP name a repository of the caller's and
// its setup script. Without those, COPIES lists the sizes of the usual project.
func readyWorkspaces(binary, dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	program, ok := claude.Release.Find(filepath.Join(filepath.Dir(binary), "runtimes"))
	if !ok {
		return errors.New("run `make runtimes` first")
	}
	t := trial{binary: binary, program: program, dir: filepath.Join(dir, "trial")}
	var err error
	if folder := os.Getenv("PROJECT"); folder != "" {
		err = t.run(ctx, folder, func() (project, error) { return ownProject(ctx, t.dir, folder, os.Getenv("SETUP")) })
	} else {
		err = t.runUsual(ctx, dir)
	}
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func (t trial) runUsual(ctx context.Context, dir string) error {
	sizes, err := parseCopies(os.Getenv("COPIES"))
	if err != nil {
		return err
	}
	fetched, err := fetchSources(ctx, dir)
	if err != nil {
		return err
	}
	for _, copies := range sizes {
		name := fmt.Sprintf("Beats and react-scripts, times %d", copies)
		if err := t.run(ctx, name, func() (project, error) { return fetched.project(ctx, t.dir, copies) }); err != nil {
			return err
		}
	}
	return nil
}

func parseCopies(list string) (sizes []int, _ error) {
	if list == "" {
		return []int{1, 10}, nil
	}
	for word := range strings.SplitSeq(list, ",") {
		copies, err := strconv.Atoi(word)
		if err != nil || copies < 1 {
			return nil, fmt.Errorf("COPIES is %q; write it like 1 or 1,10", list)
		}
		sizes = append(sizes, copies)
	}
	return sizes, nil
}

// trial is the measures of one project.
type trial struct {
	binary, program, dir string
	project
	// byHand is what a clone and the setup script took outside Parley.
	byHand time.Duration
}

func (t trial) run(ctx context.Context, name string, makeProject func() (project, error)) error {
	fmt.Printf("\n%s\n", name)
	began := time.Now()
	err := os.Mkdir(t.dir, 0o755)
	if err != nil {
		return err
	}
	if t.project, err = makeProject(); err != nil {
		return err
	}
	if t.byHand, err = t.setUpByHand(ctx); err != nil {
		return err
	}
	if err := t.measureThreads(ctx); err != nil {
		return err
	}
	if err := sandbox.Erase(t.dir); err != nil {
		return err
	}
	fmt.Printf("%-34s %s\n", "This size took", time.Since(began).Round(time.Second))
	return nil
}

// countFiles prints the numbers of a checkout's tracked files, and of the files that its setup added.
const countFiles = `echo $(git ls-files | wc -l) tracked files and $(git ls-files --others | wc -l) from setup`

func (t trial) setUpByHand(ctx context.Context) (time.Duration, error) {
	clone := filepath.Join(t.dir, "by-hand")
	syscall.Sync()
	began := time.Now()
	if _, err := shell(ctx, t.dir, `git clone -q "file://$1" "$2"`, t.repo, clone); err != nil {
		return 0, err
	}
	cloned := time.Since(began)
	if _, err := shell(ctx, clone, t.setup); err != nil {
		return 0, err
	}
	took := time.Since(began)
	files, err := shell(ctx, clone, countFiles)
	if err != nil {
		return 0, err
	}
	fmt.Printf("%-34s %.1f s, of which %.1f s to clone; %s\n",
		"Clone and setup by hand", took.Seconds(), cloned.Seconds(), files)
	return took, sandbox.Erase(clone)
}
