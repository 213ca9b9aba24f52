package runtime

import (
	"time"

	"parley/internal/domain/fault"
)

const (
	// Patience is how long a turn waits for an answer from any of its providers.
	Patience = 10 * time.Minute
	// CallTimeout is how long a program must wait for the gateway, which holds a model call through an outage.
	CallTimeout = 3 * Patience
)

// Retrying says that a model call has failed, and that the program will make it again. It matters only on a plan,
// whose calls pass no gateway.
type Retrying struct{ Cause fault.Cause }

func (Retrying) isEvent() {}
