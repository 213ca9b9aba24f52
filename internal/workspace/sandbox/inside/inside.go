// Package inside is the first process in a sandbox. It runs one program, and takes every process with it when that
// program ends or the server lets go.
//
// The first process is the server's own binary. So that it does not pay for the server's dependencies, it does its work
// in init and exits before they initialise. Go initialises packages in the order of their paths, among those whose
// imports are ready. Nearly every package waits for package unicode, which sorts after this one. This package must
// therefore import nothing that needs unicode, such as fmt, strings, net or x/sys/unix. A test in cmd/parley
// holds that.
package inside

import (
	"os"
	"os/signal"
	"syscall"
	"unsafe"
)

// Verb is the argument that makes the binary act as the first process.
const Verb = "sandbox-init"

func init() {
	if len(os.Args) > 1 && os.Args[1] == Verb {
		Run(confinedAlready{})
	}
}

// controlFD is a socket to the server. Options arrive on it, and one byte in answer says that the program has started.
// A further byte from the server asks for SIGTERM, and the socket's end kills all.
const controlFD = 3

// Package syscall lacks this.
const prSetChildSubreaper = 36

// Confiner is the part of the confinement that the first process does itself.
type Confiner interface {
	// Confine calls start, in such a way that the program which it starts is confined.
	Confine(start func() error) error
}

// confinedAlready is for a first process that has namespaces of its own, or that is to confine nothing.
type confinedAlready struct{}

func (confinedAlready) Confine(start func() error) error { return start() }

// Run acts as the first process. It does not return.
func Run(confiner Confiner) {
	options, err := receiveOptions()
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
	startThreads()
	var program int
	err = confiner.Confine(func() (err error) {
		program, err = startProgram(options)
		return err
	})
	if err != nil {
		return 0, err
	}
	defer EndAll()
	if _, err := syscall.Write(controlFD, []byte{1}); err != nil {
		return 0, err
	}
	server := &orders{}
	go server.obey()
	return await(program, options.Linger, server), nil
}

// protectSelf ensures that the agent can neither trace this process nor signal it to death, and that orphans come here.
func protectSelf() error {
	if err := Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT); err != nil {
		return err
	}
	if err := prctl(syscall.PR_SET_DUMPABLE, 0); err != nil {
		return err
	}
	return AdoptOrphans()
}

// Ignore makes signals harmless to this process, without the three threads that package signal would start. Go still
// takes them for handled, and so puts them back to their defaults for a program that it starts.
func Ignore(signals ...syscall.Signal) error {
	// The kernel's sigaction begins with the handler, and 1 is SIG_IGN.
	action := [4]uint64{1}
	const maskSize = 8
	for _, number := range signals {
		// Go would pass on a signal that was ignored from the start, as under nohup.
		if signal.Ignored(number) {
			signal.Notify(make(chan os.Signal, 1), number)
		}
		_, _, errno := syscall.RawSyscall6(
			syscall.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
		if errno != 0 {
			return os.NewSyscallError("sigaction", errno)
		}
	}
	return nil
}

// AdoptOrphans keeps all that this process starts below it.
func AdoptOrphans() error { return prctl(prSetChildSubreaper, 1) }

func prctl(option, value uintptr) error {
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0); errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	return nil
}

func startProgram(options Options) (pid int, err error) {
	attr := &syscall.ProcAttr{
		Dir:   options.Dir,
		Env:   options.Env,
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	}
	if options.Terminal {
		attr.Files[2] = 1
		attr.Sys.Setctty = true
	}
	if options.User != 0 {
		attr.Sys.Credential = &syscall.Credential{Uid: uint32(options.User), Gid: uint32(options.User)}
	}
	pid, err = syscall.ForkExec(options.Program, append([]string{options.Program}, options.ProgramArgs...), attr)
	if err != nil {
		return 0, &os.PathError{Op: "start", Path: options.Program + " in " + options.Dir, Err: err}
	}
	// A write to the program's input must fail once the program has closed it.
	return pid, os.Stdin.Close()
}

// await returns the status to exit with, once the program has ended.
func await(program int, linger bool, server *orders) int {
	status := reap(program)
	// A shell dies of SIGTERM at once, while the server that it started is still shutting down.
	if server.terminating.Load() || linger && status == 0 {
		reapAll()
	}
	if server.killing.Load() {
		return killed
	}
	return status
}
