package pgtest

import (
	"fmt"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Link is a way to a database that can be cut.
type Link struct {
	URL string
	// open is held for writing while nothing is to pass.
	open    sync.RWMutex
	refuses atomic.Bool
	conns   sync.Map
}

// Through returns a link on loopback, which lasts as long as the test.
func Through(t testing.TB, database string) *Link {
	to, err := pgconn.ParseConfig(database)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	user := url.UserPassword(to.User, to.Password)
	l := &Link{URL: fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", user, listener.Addr(), to.Database)}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			network, address := pgconn.NetworkAddress(to.Host, to.Port)
			far, err := net.Dial(network, address)
			if err != nil {
				near.Close()
				continue
			}
			go l.carry(near, far)
			go l.carry(far, near)
		}
	}()
	return l
}

func (l *Link) carry(from, to net.Conn) {
	l.conns.Store(from, true)
	defer l.conns.Delete(from)
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for !l.refuses.Load() {
		n, err := from.Read(buffer)
		l.open.RLock()
		l.open.RUnlock() //nolint:staticcheck // it only waits
		if _, sendErr := to.Write(buffer[:n]); err != nil || sendErr != nil {
			return
		}
	}
}

// Cut lets nothing through for a while. With reset every connection is closed meanwhile, and without it they stall.
func (l *Link) Cut(lasts time.Duration, reset bool) {
	if reset {
		l.refuses.Store(true)
		defer l.refuses.Store(false)
		for conn := range l.conns.Range {
			conn.(net.Conn).Close()
		}
	} else {
		l.open.Lock()
		defer l.open.Unlock()
	}
	time.Sleep(lasts)
}
