package worker

import "parley/internal/gateway/model"

// Model is how a program calls its model. A running program can change none of it.
type Model struct {
	// Name is empty for the program's default.
	Name string
	// The rest are as in runtime.Spec.
	Provider  model.Mode
	Effort    string
	WebSearch bool
	HourCache bool
}
