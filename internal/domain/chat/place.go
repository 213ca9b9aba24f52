package chat

// IsPrivateOr reports whether a channel is private. Where the surface has not said, the answer is before, which is
// what the channel was when a thread began there.
func (p Place) IsPrivateOr(before bool) bool {
	if p.Guessed || p == (Place{}) {
		return before
	}
	return p.Private
}

// LookUpFailed reports whether the surface has refused to describe the channel.
func (p Place) LookUpFailed() bool { return p.Guessed && p.Outsiders }
