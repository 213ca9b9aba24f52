package journal

// Acts counts what the agent has done in the turn that must not be done again: its tool calls, its questions, and the
// steers that are logged as read.
func (j *Journal) Acts() int { return j.volume.calls + j.volume.requests + j.volume.steers }
