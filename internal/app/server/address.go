package server

import (
	"net"
	"net/http"
	"strconv"
	"time"

	"parley/internal/app/peer"
)

// nodeAddress is where the other nodes reach this one, unless `node_address` says otherwise. A listener on every
// address gives the machine's first that is not its loopback.
func nodeAddress(listening net.Addr) string {
	own := listening.(*net.TCPAddr)
	if !own.IP.IsUnspecified() {
		return own.String()
	}
	host := "localhost"
	addresses, _ := net.InterfaceAddrs() // without them, only nodes on this machine reach this one
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			host = network.IP.String()
			break
		}
	}
	return net.JoinHostPort(host, strconv.Itoa(own.Port))
}

// newForwarder uses no proxy, since a request carries its sender's cookie or token.
func (n *Node) newForwarder() *peer.Forwarder {
	transport := &http.Transport{
		DialContext:        (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		IdleConnTimeout:    time.Minute,
		DisableCompression: true,
	}
	return &peer.Forwarder{Node: n.Member.ID, Sealer: n.Sealer, Transport: transport, Log: n.Log}
}
