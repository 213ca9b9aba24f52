package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"parley/internal/workspace/snapshot"
)

const (
	treeFiles = 20_000
	fileSize  = 10_000
	runs      = 7
)

func treeAt(dir, name string) snapshot.Tree {
	return snapshot.Tree{Dir: filepath.Join(dir, name), Folders: []string{"work"}, Blobs: snapshot.Folder(dir), Group: "shelf"}
}

// plant writes files of which every tenth is random bytes, and the rest is words, which compress as source code does.
func plant(t snapshot.Tree, size int) (err error) {
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, 0, size+16)
	for i := 0; i < treeFiles && err == nil; i++ {
		if content = content[:0]; i%10 == 0 {
			content = content[:size]
			_, _ = random.Read(content)
		}
		for len(content) < size {
			content = append(strconv.AppendUint(append(content, "name"...), random.Uint64()%200*7919, 36), ' ')
		}
		path := filepath.Join(t.Dir, fmt.Sprintf("work/module%d/package%d/file%d.go", i/400, i/20, i))
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content[:size], 0o644))
	}
	syscall.Sync()
	return err
}

// save returns the bytes that the shelf then holds.
func save(t snapshot.Tree) (ref snapshot.Ref, stored int64, err error) {
	if ref, err = t.Capture(context.Background()); err != nil {
		return ref, 0, err
	}
	held, err := t.Upload(context.Background(), ref)
	for _, size := range held {
		stored += size
	}
	return ref, stored, err
}

func snapshots(_, dir string) error {
	debug.SetGCPercent(50) // as the server does
	tree, archive := treeAt(dir, "tree"), filepath.Join(dir, "tree.tar")
	if err := errors.Join(plant(tree, fileSize), exec.Command("tar", "-cf", archive, "-C", tree.Dir, "work").Run()); err != nil {
		return err
	}
	syscall.Sync()
	began := time.Now()
	ref, stored, err := save(tree)
	fmt.Printf("%-34s %s, %.1f MB stored\n", "First snapshot", millis(time.Since(began)), float64(stored)/1e6)

	var changes, restores, tars []time.Duration
	var largest int64
	timed := func(into *[]time.Duration, f func() error) {
		syscall.Sync()
		began := time.Now()
		err = errors.Join(err, f())
		*into = append(*into, time.Since(began))
	}
	for i := 0; i < runs && err == nil; i++ {
		err = os.WriteFile(filepath.Join(tree.Dir, "work/module0/package0/file1.go"), fmt.Appendf(nil, "edit %d", i), 0o644)
		before := stored
		timed(&changes, func() (err error) { ref, stored, err = save(tree); return err })
		largest = max(largest, stored-before)

		// Nothing is removed in between, since ext4 is slow to reuse inodes.
		ours, theirs := treeAt(dir, fmt.Sprint("restored", i)), filepath.Join(dir, fmt.Sprint("untarred", i))
		err = errors.Join(err, os.Mkdir(ours.Dir, 0o700), os.Mkdir(theirs, 0o700))
		timed(&restores, func() error { return ours.Restore(context.Background(), ref, snapshot.Owner(os.Getuid())) })
		timed(&tars, exec.Command("tar", "-xf", archive, "-C", theirs).Run)
	}
	if err != nil {
		return err
	}
	report("Snapshot after a one-file change", changes)
	fmt.Printf("%-34s %.2f MB at most\n", "  which adds", float64(largest)/1e6)
	report("Restore", restores)
	report("  against tar -x", tars)
	return errors.Join(peak(dir, fileSize), peak(dir, 10*fileSize))
}

// peak measures a process that does nothing but save a tree and restore it.
func peak(dir string, size int) error {
	dir = filepath.Join(dir, fmt.Sprint("peak", size))
	if err := plant(treeAt(dir, "tree"), size); err != nil {
		return err
	}
	out, err := exec.Command("/proc/self/exe", roundTripFlag, dir).CombinedOutput()
	fmt.Printf("%-34s %s\n", fmt.Sprintf("Peak memory for %d MB", treeFiles*size/1e6), out)
	return err
}

const roundTripFlag = "-round-trip"

func roundTrip(dir string) error {
	debug.SetGCPercent(50)
	ref, _, err := save(treeAt(dir, "tree"))
	to := treeAt(dir, "restored")
	if err := errors.Join(err, os.Mkdir(to.Dir, 0o700), to.Restore(context.Background(), ref, 0)); err != nil {
		return err
	}
	fmt.Printf("%.1f MiB", mebibytes(os.Getpid(), "VmHWM"))
	return nil
}
