package box

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// maxListeners bounds the reading of a table that a hostile program can fill.
const maxListeners = 4096

// listener is a TCP socket that listens.
type listener struct {
	at    netip.AddrPort
	inode uint64
}

// readListeners reads the kernel's tables in a folder such as /proc/self/net.
func readListeners(folder string) (all []listener, _ error) {
	for _, name := range []string{"tcp", "tcp6"} {
		table, err := os.Open(filepath.Join(folder, name))
		if errors.Is(err, fs.ErrNotExist) && name == "tcp6" {
			break // the kernel has no IPv6
		}
		if err != nil {
			return nil, err
		}
		all = append(all, parseListeners(table)...)
		table.Close()
	}
	return all, nil
}

// parseListeners stops at the first connection, since the kernel lists every listener before those.
func parseListeners(table io.Reader) (all []listener) {
	const listening = "0A"
	lines := bufio.NewScanner(table)
	lines.Scan() // the heading
	for len(all) < maxListeners && lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) < 10 || fields[3] != listening {
			break
		}
		at, ok := parseAddress(fields[1])
		inode, err := strconv.ParseUint(fields[9], 10, 64)
		if ok && err == nil {
			all = append(all, listener{at: at, inode: inode})
		}
	}
	return all
}

// parseAddress reads such as 0100007F:0BB8, where each four bytes of the address are a number in the machine's order.
func parseAddress(text string) (_ netip.AddrPort, ok bool) {
	host, portText, _ := strings.Cut(text, ":")
	bytes, hostErr := hex.DecodeString(host)
	port, portErr := strconv.ParseUint(portText, 16, 16)
	if hostErr != nil || portErr != nil {
		return netip.AddrPort{}, false
	}
	for rest := bytes; len(rest) >= 4; rest = rest[4:] {
		binary.NativeEndian.PutUint32(rest, binary.BigEndian.Uint32(rest))
	}
	address, ok := netip.AddrFromSlice(bytes)
	return netip.AddrPortFrom(address.Unmap(), uint16(port)), ok
}

// loopbacks gives the loopback addresses at which the listener may answer.
func (l listener) loopbacks() []netip.Addr {
	localhost := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	switch address := l.at.Addr(); {
	case address == netip.IPv4Unspecified():
		return []netip.Addr{localhost}
	case address == netip.IPv6Unspecified():
		return []netip.Addr{netip.IPv6Loopback(), localhost}
	case address.IsLoopback():
		return []netip.Addr{address}
	default:
		return nil
	}
}

// answering gives the listeners among which the kernel would pick for a connection to an address.
func answering(all []listener, to netip.AddrPort) (found []listener) {
	preferred := []netip.Addr{to.Addr(), netip.IPv6Unspecified()}
	if to.Addr().Is4() {
		preferred = []netip.Addr{to.Addr(), netip.IPv4Unspecified(), netip.IPv6Unspecified()}
	}
	for _, address := range preferred {
		for _, l := range all {
			if l.at == netip.AddrPortFrom(address, to.Port()) {
				found = append(found, l)
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}
