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
	// Both are nil until the process is first needed.
	cmd  *exec.Cmd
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
	if starter.conn != nil {
		starter.conn.Close()
		_ = starter.cmd.Wait() // it was killed, or ends now
	}
	starter.cmd = cmd
	starter.conn = conn
	return nil
}
