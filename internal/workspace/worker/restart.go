package worker

// OnPlan reports whether the sandbox holds a plan's login.
func (w *Worker) OnPlan() bool { return w.plan != nil }

// StopProgram ends the agent's program with all that it has started, so that Start may be called again. The services
// go on.
func (w *Worker) StopProgram() error {
	session := w.Session
	if session == nil {
		return nil
	}
	w.Session = nil
	return session.Close()
}
