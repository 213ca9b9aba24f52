package server

import (
	"parley/internal/workspace/disk"
	"parley/internal/workspace/image"
)

func (n *Node) newImages() *image.Builder {
	return &image.Builder{
		Transport: n.Launcher.Transport,
		Egress:    n.Launcher.Egress,
		Sandbox:   n.Launcher.Sandbox,
		Owner:     int(n.Owner),
		Room:      disk.Room,
		Limits:    image.DefaultLimits,
		Host:      image.ThisHost,

		PulledElsewhere: n.Launcher.Remote,
	}
}
