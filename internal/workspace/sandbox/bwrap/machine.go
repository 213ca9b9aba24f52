package bwrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/inside"
)

// machine is what the programs of one box share.
type machine struct {
	sandbox *Sandbox
	limits  sandbox.Limits
	group   group
	// layers is nil unless the box is on a base.
	layers *layers
	holder *holderProcess
}

// open leaves the machine to be closed even if it fails.
func (m *machine) open(ctx context.Context, spec sandbox.Spec) (err error) {
	if err := box.MakeFolders(ctx, spec); err != nil {
		return err
	}
	if err := m.sandbox.giveFolders(spec); err != nil {
		return err
	}
	if spec.Base != "" {
		m.layers, err = claimLayers(ctx, spec)
		if err != nil {
			return err
		}
	}
	m.group, err = m.sandbox.groups.open(spec.Limits.Memory)
	if err != nil {
		return fmt.Errorf("limit its memory: %w", err)
	}
	steps, err := m.sandbox.plan(spec)
	if err != nil {
		return err
	}
	return box.InTurn(ctx, func() (err error) {
		m.holder, err = startHolder(ctx, steps, m.layers, m.sandbox.root)
		return err
	})
}

func (m *machine) close() error {
	var holderErr, layersErr error
	if m.holder != nil {
		holderErr = m.holder.close()
	}
	if m.layers != nil {
		layersErr = m.layers.release()
	}
	m.group.close()
	return errors.Join(holderErr, layersErr)
}

// launch has the holder start bubblewrap, and through it the first process.
func (m *machine) launch(c sandbox.Command, files box.Descriptors) (box.First, error) {
	program, programMounts, err := mountProgram(c)
	if err != nil {
		return box.First{}, err
	}
	return m.launchWith(program, programMounts, files)
}

// launchWith gives bubblewrap more arguments, after the mounts that every program has.
func (m *machine) launchWith(program string, more []string, files box.Descriptors) (box.First, error) {
	// Bubblewrap reads its mounts from a pipe, and so starts nothing until the limits are on it.
	theirs, pipe, err := os.Pipe()
	if err != nil {
		return box.First{}, err
	}
	defer pipe.Close()
	first, err := m.holder.start(m.commandLine(len(files)), append(files[:], theirs))
	theirs.Close()
	if err != nil {
		return box.First{}, err
	}
	if err := m.limit(first.PID); err != nil {
		_ = first.Kill() // it may have ended
		_ = first.Wait()
		return box.First{}, fmt.Errorf("set the sandbox's limits: %w", err)
	}
	// A write fails only if bubblewrap has ended, and its own words then say why.
	_, _ = pipe.WriteString(strings.Join(slices.Concat(stagedMounts, more), "\x00") + "\x00")
	first.Program = program
	return first, nil
}

func (m *machine) limit(pid int) error {
	if err := m.group.add(pid); err != nil {
		return err
	}
	return limitProcesses(pid, m.limits.Processes)
}

// commandLine runs bubblewrap, which finds more arguments at a descriptor.
func (m *machine) commandLine(argumentsFD int) []string {
	args := []string{
		m.sandbox.bwrap, "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL",
		"--unshare-pid", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "sandbox",
	}
	if m.sandbox.root {
		// The first process stays root, and must be able to become the agent and to signal the agent's processes.
		args = append(args, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_KILL")
	} else {
		args = append(args, "--unshare-user", "--uid", strconv.Itoa(uid), "--gid", strconv.Itoa(uid))
	}
	return append(args, "--args", strconv.Itoa(argumentsFD), "--", initPath, inside.Verb)
}

// mountProgram returns the program's path inside, and the arguments that put it there.
func mountProgram(c sandbox.Command) (program string, args []string, err error) {
	if c.Inside {
		return c.Program, nil, nil
	}
	if c.Package == "" {
		program = filepath.Join(programPath, filepath.Base(c.Program))
		return program, []string{"--tmpfs", programPath, "--ro-bind", c.Program, program, "--remount-ro", programPath}, nil
	}
	within, err := filepath.Rel(c.Package, c.Program)
	if err != nil || !filepath.IsLocal(within) {
		return "", nil, fmt.Errorf("%s is not in %s", c.Program, c.Package)
	}
	return filepath.Join(programPath, within), []string{"--ro-bind", c.Package, programPath}, nil
}
