package runtime

import "parley/internal/domain/fault"

// Retrying says that a model call has failed, and that the program will make it again. It matters only on a plan,
// whose calls pass no gateway.
type Retrying struct{ Cause fault.Cause }

func (Retrying) isEvent() {}
