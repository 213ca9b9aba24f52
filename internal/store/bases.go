package store

// BaseState is how far a base is in its life.
type BaseState string

// The states are described at the table `bases`.
const (
	BaseDraft   BaseState = "draft"
	BaseCurrent BaseState = "current"
	BaseRetired BaseState = "retired"
	BaseSwept   BaseState = "swept"
	BaseUnknown BaseState = "unknown"
)

// Stored reports whether the base's objects are meant to be whole in the blob store.
func (b Base) Stored() bool { return b.State == BaseCurrent || b.State == BaseRetired }
