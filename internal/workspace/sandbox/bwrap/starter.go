package bwrap

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/holder"
)

// starter is the server's side of the one process that starts its holders. That process ends with the server.
var starter struct {
	sync.Mutex
	cmd *exec.Cmd
	// conn is nil while there is no such process.
	conn *net.UnixConn
}

// newHolder starts a holder with these descriptors, from its standard error on. Under root, the agent is nobody.
func newHolder(files []*os.File, root bool) (*os.Process, error) {
	var agent []string
	if root {
		agent = []string{strconv.Itoa(uid), strconv.Itoa(nobody)}
	}
	starter.Lock()
	defer starter.Unlock()
	if starter.conn == nil || send(starter.conn, agent, files) != nil {
		if err := runStarter(); err != nil {
			return nil, err
		}
		if err := send(starter.conn, agent, files); err != nil {
			return nil, err
		}
	}
	return receiveProcess(starter.conn)
}

// runStarter also replaces a starter that someone has killed.
func runStarter() error {
	conn, theirs, err := box.SocketPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	cmd := exec.Command(holder.Self, holder.StarterVerb)
	cmd.Dir = "/"
	cmd.Env = []string{"GOMAXPROCS=1"} // each of a holder's threads costs memory, and may count against its box
	cmd.ExtraFiles = []*os.File{theirs}
	// In its own session, it does not get a Ctrl-C that is meant for the server.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, conn.Close())
	}
	endStarter()
	starter.cmd = cmd
	starter.conn = conn
	return nil
}

// endStarter waits for the starter's end, if there is one. The caller holds the lock.
func endStarter() {
	if starter.conn == nil {
		return
	}
	starter.conn.Close()
	_ = starter.cmd.Wait() // it may have been killed
	starter.conn = nil
}
