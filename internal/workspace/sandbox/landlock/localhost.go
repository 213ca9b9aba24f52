package landlock

import (
	"errors"
	"math/rand/v2"
	"net"
	"syscall"
)

// localhost is the address in 127.0.0.0/8 that all the programs of one box share.
type localhost struct {
	address [4]byte
	// claim is an abstract socket that is named for the address. It keeps the address from every other box on the
	// host's network, whichever server that box belongs to.
	claim   net.Listener
	gateway net.Listener
}

func newLocalhost() (localhost, error) {
	for {
		address := [4]byte{127, byte(128 + rand.N(127)), byte(rand.N(256)), byte(1 + rand.N(254))}
		host := net.IP(address[:]).String()
		claim, err := net.Listen("unix", "@parley/localhost/"+host)
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		if err != nil {
			return localhost{}, err
		}
		gateway, err := net.Listen("tcp4", host+":0")
		if err != nil {
			return localhost{}, errors.Join(err, claim.Close())
		}
		return localhost{address: address, claim: claim, gateway: gateway}, nil
	}
}
