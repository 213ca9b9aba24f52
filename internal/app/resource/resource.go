// Package resource has what the API sends and receives. The server and its clients share it, so it imports only domain
// and lib.
package resource

import "time"

const (
	// Heartbeat is the longest silence on an event stream. It is under the idle limit of common proxies.
	Heartbeat = 15 * time.Second
	// WriteTimeout is how long a reader may leave an event unread. The reader then has to connect again.
	WriteTimeout = 20 * time.Second
)
