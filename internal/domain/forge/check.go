package forge

import "time"

// Check is the newest run of a check on one commit, or a commit's status.
type Check struct {
	// ID differs for each run, also of the same check.
	ID, Name string
	State    CheckState
	// Summary is what the check says of itself.
	Summary string
	Link    string
	// Own is set on a check that the app has reported itself.
	Own       bool
	UpdatedAt time.Time
}

// CheckState is how a check stands.
type CheckState string

// Neutral is a check that ended with no verdict, such as one that was skipped or cancelled.
const (
	Pending CheckState = "pending"
	Passed  CheckState = "passed"
	Failed  CheckState = "failed"
	Neutral CheckState = "neutral"
)

// Report is a check of the app's own. A second report with the same Commit and Name replaces the first.
type Report struct {
	Commit, Name string
	State        CheckState
	// Summary is plain text.
	Summary string
	Link    string
}
