// Package wire carries lists of strings, and descriptors, between the server and the processes that make a sandbox.
// It imports only what package inside may.
package wire

import (
	"io"
	"syscall"
)

const (
	sizeBytes = 4
	// maxDescriptors is more than any message has.
	maxDescriptors = 8
)

// Encode returns one message.
func Encode(words ...string) []byte {
	body := Join(words)
	return append(appendSize(nil, len(body)), body...)
}

// Join makes one word of several, so that a message can be a list of lists.
func Join(words []string) string {
	var joined []byte
	for _, word := range words {
		joined = append(appendSize(joined, len(word)), word...)
	}
	return string(joined)
}

// Split undoes Join.
func Split(joined string) (words []string) {
	for joined != "" {
		end := sizeBytes + size(joined)
		words = append(words, joined[sizeBytes:end])
		joined = joined[end:]
	}
	return words
}

func appendSize(b []byte, n int) []byte {
	return append(b, byte(n>>24), byte(n>>16), byte(n>>8), byte(n))
}

func size(b string) int { return int(b[0])<<24 | int(b[1])<<16 | int(b[2])<<8 | int(b[3]) }

// Send writes one message to a blocking stream socket, with copies of the descriptors.
func Send(socket int, words []string, descriptors ...int) error {
	var rights []byte
	if len(descriptors) > 0 {
		rights = syscall.UnixRights(descriptors...)
	}
	for rest := Encode(words...); len(rest) > 0; {
		n, err := syscall.SendmsgN(socket, rest, rights, nil, syscall.MSG_NOSIGNAL)
		if err == syscall.EINTR {
			continue
		}
		if err != nil {
			return err
		}
		rest = rest[n:]
		rights = nil
	}
	return nil
}

// Reader reads once from a stream socket, as recvmsg does.
type Reader func(data, rights []byte) (n, rightsLen int, err error)

// Blocking reads from a blocking socket.
func Blocking(socket int) Reader {
	return func(data, rights []byte) (int, int, error) {
		for {
			n, rightsLen, _, _, err := syscall.Recvmsg(socket, data, rights, syscall.MSG_CMSG_CLOEXEC)
			if err != syscall.EINTR {
				return n, rightsLen, err
			}
		}
	}
}

// Receive reads one message. The caller must close the descriptors. At the socket's end it fails with io.EOF.
func (read Reader) Receive() (words []string, descriptors []int, err error) {
	header := make([]byte, sizeBytes)
	rights := make([]byte, syscall.CmsgSpace(4*maxDescriptors))
	n, rightsLen, err := read(header, rights)
	if err != nil {
		return nil, nil, err
	}
	if err := read.fill(header[n:]); err != nil {
		return nil, nil, err
	}
	body := make([]byte, size(string(header)))
	if err := read.fill(body); err != nil {
		return nil, nil, err
	}
	descriptors, err = parseRights(rights[:rightsLen])
	return Split(string(body)), descriptors, err
}

func (read Reader) fill(data []byte) error {
	for len(data) > 0 {
		n, _, err := read(data, nil)
		if err != nil {
			return err
		}
		if n == 0 {
			return io.EOF
		}
		data = data[n:]
	}
	return nil
}

func parseRights(rights []byte) ([]int, error) {
	messages, err := syscall.ParseSocketControlMessage(rights)
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	return syscall.ParseUnixRights(&messages[0])
}
