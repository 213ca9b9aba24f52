// Package inside is the first process in a sandbox. It opens the door, runs the agent's program,
// and takes every process with it when that program ends or the server lets go.
package inside

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"syscall"

	"parley/internal/workspace/sandbox/supervisor"

	"golang.org/x/sys/unix"
)

// Verb is the argument that makes the binary act as the first process.
const Verb = "sandbox-init"

// The descriptor of a socket to the server. One byte on it says that the program has started.
const controlFD = 3

// With -cgroup, the descriptor of that group's list of members.
const cgroupFD = 4

// Main does not return if this process was started as a sandbox's first. Call it before anything else.
func Main() {
	if len(os.Args) < 2 || os.Args[1] != Verb {
		return
	}
	status, err := run(os.Args[2:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
	}
	unix.Exit(status)
}

func run(args []string) (status int, err error) {
	flags := flag.NewFlagSet(Verb, flag.ExitOnError)
	door := flags.String("door", "", "listen on this address, and pass the listener to the server")
	dir := flags.String("dir", "", "run the program in this folder")
	uid := flags.Uint("uid", 0, "run the program as this user and group")
	cgroup := flags.Bool("cgroup", false, "join the cgroup that descriptor 4 belongs to")
	processes := flags.Uint64("processes", 0, "allow the program's user this many processes and threads")
	rules := flags.String("rules", "", "confine the program to these rules, in JSON")
	_ = flags.Parse(args) // it exits on an error

	syscall.CloseOnExec(controlFD)
	control := os.NewFile(controlFD, "control")
	// The agent can neither trace this process nor signal it to death, and its orphans come here.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT)
	if err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return 1, err
	}

	if err := limit(*cgroup, *processes); err != nil {
		return 1, fmt.Errorf("set limits: %w", err)
	}
	listener, confine, err := prepare(*door, *rules)
	if err != nil {
		return 1, err
	}
	var program int
	if err := confine(func() (err error) { program, err = start(flags.Args(), *dir, uint32(*uid)); return err }); err != nil {
		return 1, err
	}
	defer endAll()
	if err := announce(listener); err != nil {
		return 1, err
	}

	ended := make(chan int, 2)
	go func() { ended <- reap(program) }()
	go func() {
		_, _ = io.Copy(io.Discard, control)
		ended <- 128 + int(unix.SIGKILL)
	}()
	return <-ended, nil
}

func limit(cgroup bool, processes uint64) (err error) {
	if cgroup {
		_, err = unix.Write(cgroupFD, []byte("0"))
		err = errors.Join(err, unix.Close(cgroupFD))
	}
	var now unix.Rlimit
	if processes == 0 || unix.Getrlimit(unix.RLIMIT_NPROC, &now) != nil {
		return err
	}
	processes = min(processes, now.Max)
	return errors.Join(err, unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: processes, Max: processes}))
}

// prepare opens the door, and gives the way to start the program.
func prepare(door, rules string) (listener *os.File, confine func(start func() error) error, err error) {
	if rules == "" {
		listener, err = listen(door)
		return listener, func(start func() error) error { return start() }, err
	}
	var r supervisor.Rules
	if err := json.Unmarshal([]byte(rules), &r); err != nil {
		return nil, nil, err
	}
	w, listener, err := supervisor.New(r, int(netip.MustParseAddrPort(door).Port()))
	return listener, w.Confine, err
}

// listen makes the door in this network namespace. The server accepts on it from its own.
func listen(address string) (*os.File, error) {
	if address == "" {
		return nil, nil
	}
	l, err := net.Listen("tcp4", address)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	return l.(*net.TCPListener).File()
}

func announce(listener *os.File) error {
	var rights []byte
	if listener != nil {
		defer listener.Close()
		rights = unix.UnixRights(int(listener.Fd()))
	}
	return unix.Sendmsg(controlFD, []byte{1}, rights, nil, unix.MSG_NOSIGNAL)
}

func start(argv []string, dir string, uid uint32) (pid int, err error) {
	attr := &syscall.ProcAttr{Dir: dir, Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true}}
	if uid != 0 {
		attr.Sys.Credential = &syscall.Credential{Uid: uid, Gid: uid}
	}
	if pid, err = syscall.ForkExec(argv[0], argv, attr); err != nil {
		return 0, fmt.Errorf("start %s: %w", argv[0], err)
	}
	// A write to the program's input must fail once the program has closed it.
	return pid, os.Stdin.Close()
}
