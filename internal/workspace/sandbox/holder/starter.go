package holder

import (
	"os"
	"strconv"
	"syscall"

	"parley/internal/workspace/sandbox/wire"
)

// The starter is a small process that starts holders for the server. Go makes a user namespace only by copying the
// whole process, and the server is slow to copy.

// StarterVerb is the argument that makes the binary act as the starter.
const StarterVerb = "sandbox-start"

// startHolders returns once the server has let go. Each message has a holder's descriptors from its standard error on,
// and may have an agent's user in the box and on the host. The answer is as on a command's report socket.
func startHolders() error {
	syscall.CloseOnExec(serverFD)
	for {
		agent, descriptors, err := wire.Blocking(serverFD).Receive()
		if err != nil {
			return nil
		}
		pid, err := startHolder(agent, descriptors)
		closeAll(descriptors)
		answer := []string{Started, strconv.Itoa(pid)}
		if err != nil {
			answer = []string{err.Error()}
		}
		if err := wire.Send(serverFD, answer); err != nil {
			return err
		}
	}
}

// startHolder makes the holder a child of the server, and the server's user the root of the holder's user namespace.
func startHolder(agent []string, descriptors []int) (pid int, _ error) {
	const namespaces = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWIPC
	system := &syscall.SysProcAttr{
		Setsid:      true,
		Cloneflags:  syscall.CLONE_PARENT | namespaces,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if len(agent) > 0 {
		user, err := mapping(agent[0], agent[1])
		if err != nil {
			return 0, err
		}
		system.UidMappings = append(system.UidMappings, user)
		system.GidMappings = append(system.GidMappings, user)
		system.GidMappingsEnableSetgroups = true
	}
	attr := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1}, Sys: system}
	for _, fd := range descriptors {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	return syscall.ForkExec(Self, []string{Self, Verb}, attr)
}

func mapping(inBox, onHost string) (m syscall.SysProcIDMap, err error) {
	m.Size = 1
	if m.ContainerID, err = strconv.Atoi(inBox); err != nil {
		return m, err
	}
	m.HostID, err = strconv.Atoi(onHost)
	return m, err
}
