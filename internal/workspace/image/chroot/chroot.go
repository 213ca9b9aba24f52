// Package chroot runs a program as the root user of the working folder, for apt to install into an image.
//
// It runs inside a sandbox, and confines nothing itself. The sandbox's one user is root in a nested user namespace.
// No other user exists there, so a seccomp filter has the calls that name one succeed and do nothing.
package chroot

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Verb is the argument that makes the server's binary do this. After it come a folder of the sandbox's that the
// program is to see, the program's path, and its arguments.
const Verb = "sandbox-chroot"

// enterVerb is for the second step, since a process with threads cannot enter a user namespace.
const enterVerb = "sandbox-chroot-enter"

func init() {
	if len(os.Args) < 4 {
		return
	}
	switch os.Args[1] {
	case Verb:
		exit(runInNamespace(os.Args[2:]))
	case enterVerb:
		exit(enter(os.Args[2], os.Args[3:]))
	}
}

func exit(err error) {
	if err == nil {
		os.Exit(0)
	}
	if ended, ok := errors.AsType[*exec.ExitError](err); ok && ended.Exited() {
		os.Exit(ended.ExitCode())
	}
	fmt.Fprintln(os.Stderr, "enter the image:", err)
	os.Exit(1)
}

func runInNamespace(args []string) error {
	cmd := exec.Command("/proc/self/exe", append([]string{enterVerb}, args...)...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(), "HOME=/root", "USER=root", "TMPDIR=/tmp",
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getgid(), Size: 1}},
	}
	return cmd.Run()
}

// enter returns only if it fails.
func enter(shown string, program []string) error {
	for _, folder := range []string{"/proc", "/dev", "/tmp", shown} {
		if err := lend(folder); err != nil {
			return fmt.Errorf("mount %s: %w", folder, err)
		}
	}
	if err := unix.Chroot("."); err != nil {
		return os.NewSyscallError("chroot", err)
	}
	unix.Umask(0o022)
	// The filter binds only this thread, which becomes the program.
	runtime.LockOSThread()
	if err := ignoreOtherUsers(); err != nil {
		return err
	}
	return &os.PathError{Op: "start", Path: program[0], Err: unix.Exec(program[0], program, os.Environ())}
}

// lend shows one of the sandbox's folders in the image, in the place of whatever the image has there.
func lend(folder string) error {
	if err := os.RemoveAll("." + folder); err != nil {
		return err
	}
	if err := os.MkdirAll("."+folder, 0o755); err != nil {
		return err
	}
	return unix.Mount(folder, "."+folder, "", unix.MS_BIND|unix.MS_REC, "")
}
