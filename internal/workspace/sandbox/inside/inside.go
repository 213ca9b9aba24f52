// Package inside is the first process in a sandbox. It listens for the gateway, runs the agent's program, and takes
// every process with it when that program ends or the server lets go.
//
// The first process is the server's own binary. So that it does not pay for the server's dependencies, it does its work
// in init and exits before they initialise. Go initialises packages in the order of their paths, among those whose
// imports are ready. Nearly every package waits for package unicode, which sorts after this one. This package must
// therefore import nothing that needs unicode, such as fmt, strings, net or x/sys/unix. A test in cmd/parley
// holds that.
package inside

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// Verb is the argument that makes the binary act as the first process. Options.Args follow it.
const Verb = "sandbox-init"

func init() {
	if len(os.Args) > 1 && os.Args[1] == Verb {
		Run(os.Args[2:], confinedAlready{})
	}
}

const (
	// controlFD is a socket to the server. One byte on it says that the program has started.
	controlFD = 3
	// cgroupFD is the list of members of the group to join, if Options.JoinCgroup is true.
	cgroupFD = 4
)

// Package syscall lacks these.
const (
	prSetChildSubreaper = 36
	rlimitNproc         = 6
)

// Confiner is the part of the confinement that the first process does itself.
type Confiner interface {
	// Listen returns the socket that a program reaches at this port of localhost.
	Listen(port int) (fd int, err error)
	// Confine calls start, in such a way that the program which it starts is confined.
	Confine(start func() error) error
}

// confinedAlready is for a first process that has namespaces of its own, or that is to confine nothing.
type confinedAlready struct{}

func (confinedAlready) Listen(port int) (int, error)     { return Listen([4]byte{127, 0, 0, 1}, port) }
func (confinedAlready) Confine(start func() error) error { return start() }

// Run acts as the first process, with the arguments that Options.Args made. It does not return.
func Run(args []string, confiner Confiner) {
	options, err := parseOptions(args)
	if err != nil {
		Fail(err)
	}
	status, err := run(options, confiner)
	if err != nil {
		Fail(err)
	}
	syscall.Exit(status)
}

// Fail ends the first process with an error for the server.
func Fail(err error) {
	_, _ = os.Stderr.WriteString("sandbox: " + err.Error() + "\n")
	syscall.Exit(1)
}

func run(options Options, confiner Confiner) (status int, err error) {
	syscall.CloseOnExec(controlFD)
	if err := protectSelf(); err != nil {
		return 0, err
	}
	if err := setLimits(options); err != nil {
		return 0, errors.New("set limits: " + err.Error())
	}
	listener := noListener
	if options.GatewayPort != 0 {
		listener, err = confiner.Listen(options.GatewayPort)
		if err != nil {
			return 0, errors.New("listen for the gateway: " + err.Error())
		}
	}
	var program int
	err = confiner.Confine(func() (err error) {
		program, err = startProgram(options)
		return err
	})
	if err != nil {
		return 0, err
	}
	defer endAll()
	if err := announce(listener); err != nil {
		return 0, err
	}
	return await(program), nil
}

// protectSelf ensures that the agent can neither trace this process nor signal it to death, and that orphans come here.
func protectSelf() error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	if err := prctl(syscall.PR_SET_DUMPABLE, 0); err != nil {
		return err
	}
	return prctl(prSetChildSubreaper, 1)
}

func prctl(option, value uintptr) error {
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0); errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	return nil
}

func setLimits(options Options) error {
	if options.JoinCgroup {
		if _, err := syscall.Write(cgroupFD, []byte("0")); err != nil {
			return err
		}
		if err := syscall.Close(cgroupFD); err != nil {
			return err
		}
	}
	if options.Processes == 0 {
		return nil
	}
	var current syscall.Rlimit
	if err := syscall.Getrlimit(rlimitNproc, &current); err != nil {
		return err
	}
	limit := min(uint64(options.Processes), current.Max)
	return syscall.Setrlimit(rlimitNproc, &syscall.Rlimit{Cur: limit, Max: limit})
}

func startProgram(options Options) (pid int, err error) {
	attr := &syscall.ProcAttr{
		Dir:   options.Dir,
		Env:   os.Environ(),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	}
	if options.User != 0 {
		attr.Sys.Credential = &syscall.Credential{Uid: uint32(options.User), Gid: uint32(options.User)}
	}
	pid, err = syscall.ForkExec(options.Program, append([]string{options.Program}, options.ProgramArgs...), attr)
	if err != nil {
		return 0, &os.PathError{Op: "start", Path: options.Program, Err: err}
	}
	// A write to the program's input must fail once the program has closed it.
	return pid, os.Stdin.Close()
}

// await returns the status to exit with, once the program has ended or the server has let go.
func await(program int) int {
	ended := make(chan int, 2)
	go func() { ended <- reap(program) }()
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(controlFD, "control"))
		ended <- 128 + int(syscall.SIGKILL)
	}()
	return <-ended
}
