package store

// RunOutcome is how a run of a person's schedule has ended.
type RunOutcome string

const (
	// RunOpen is a run that is under way.
	RunOpen RunOutcome = ""
	// RunAnswered is a run whose agent finished.
	RunAnswered RunOutcome = "answered"
	// RunFailed counts towards a pause.
	RunFailed RunOutcome = "failed"
	// RunStopped was ended by a person, or by the server's stopping.
	RunStopped RunOutcome = "stopped"
	// RunSkipped never began.
	RunSkipped RunOutcome = "skipped"
)
