package turn

import "parley/internal/workspace/worker"

// model is how the agent's program must call the model for the turn's present payer.
func (r *run) model() worker.Model {
	return worker.Model{Name: r.spec.Model, Provider: r.spec.Payer.Mode()}
}
