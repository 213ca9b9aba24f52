package link

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	mathrand "math/rand/v2"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// lossy takes what is written after its first bytes, and drops it, as a stream does that is about to break.
type lossy struct {
	net.Conn
	left int
}

func (l *lossy) Write(data []byte) (int, error) {
	passed := min(len(data), l.left)
	l.left -= passed
	_, err := l.Conn.Write(data[:passed])
	if l.left == 0 {
		l.Close()
	}
	return len(data), err
}

// join returns once the stream has ended, which it does after so many bytes in either direction.
func join(one, other *Line, breaksAfter int) {
	near, far := net.Pipe()
	var carrying sync.WaitGroup
	carrying.Go(func() { one.Carry(&lossy{near, breaksAfter}) })
	other.Carry(&lossy{far, breaksAfter})
	carrying.Wait()
}

func TestPOD9ALineLosesAndRepeatsNothingHoweverItsStreamsBreak(t *testing.T) {
	server, pod := NewLine(time.Hour), NewLine(time.Hour)
	defer server.Close()
	defer pod.Close()
	go func() {
		for t.Context().Err() == nil {
			join(server, pod, 1+mathrand.IntN(1<<mathrand.IntN(22)))
		}
	}()
	var reading sync.WaitGroup
	for from, to := range map[*Line]*Line{server: pod, pod: server} {
		sent := make([]byte, 8*maxUnconfirmed)
		rand.Read(sent)
		go io.Copy(from, struct{ io.Reader }{bytes.NewReader(sent)}) //nolint:errcheck // the reader misses what fails
		reading.Go(func() {
			got, err := io.ReadAll(io.LimitReader(to, int64(len(sent))))
			if !bytes.Equal(got, sent) {
				t.Errorf("%d bytes came, which are not those sent: %v", len(got), err)
			}
		})
	}
	reading.Wait()
}

func TestPOD9ALineEndsWithTheOtherSideOrAfterItsGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const grace = time.Minute
		endsAfter := func(l *Line) time.Duration {
			began := time.Now()
			_, _ = io.Copy(io.Discard, l)
			return time.Since(began)
		}
		server, pod := NewLine(grace), NewLine(grace)
		join(server, pod, 1)
		time.Sleep(grace - time.Second)
		go join(server, pod, 1<<30)
		time.AfterFunc(time.Hour, func() { server.Close() })
		if got := endsAfter(pod); got != time.Hour {
			t.Errorf("a line that was mended, and closed after an hour, ended after %s", got)
		}

		// Streams that never work give no more time.
		server, pod = NewLine(grace), NewLine(grace)
		join(server, pod, 1)
		time.AfterFunc(grace/2, func() { join(server, pod, 1) })
		if got := endsAfter(pod); got != grace {
			t.Errorf("a line with no stream ended after %s", got)
		}
		time.Sleep(leaveWithin)
	})
}

func TestPOD4ALineKeepsLittleForAPodThatConfirmsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := NewLine(time.Minute)
		near, pod := net.Pipe()
		go server.Carry(near)
		go io.Copy(io.Discard, pod) //nolint:errcheck // it ends with the stream
		time.AfterFunc(time.Second, func() { _, _ = pod.Write(frame{Received: 2 * maxUnconfirmed}.with(nil)) })
		written, err := io.Copy(server, rand.Reader)
		if written != maxUnconfirmed || !errors.Is(err, net.ErrClosed) {
			t.Errorf("the line took %d bytes, and ended with %v", written, err)
		}
		time.Sleep(leaveWithin)
	})
}

func FuzzLine(f *testing.F) {
	f.Add(append(frame{Received: 2}.with(nil), frame{Received: 2, Length: 2}.with([]byte("ab"))...))
	f.Fuzz(func(t *testing.T, data []byte) {
		l := NewLine(0)
		_, _ = l.Write([]byte("sent"))
		unread, output := io.Pipe()
		go io.Copy(io.Discard, unread) //nolint:errcheck // it ends with the stream
		go l.Carry(Pipes{ReadCloser: io.NopCloser(bytes.NewReader(data)), WriteCloser: output})
		if got, _ := io.ReadAll(l); len(got) > len(data) {
			t.Errorf("%d bytes came of %d", len(got), len(data))
		}
	})
}
