package chat

import "time"

// Home is one person's own page in an app. All its text is plain.
type Home struct {
	Intro string
	// Threads are the most recently active first.
	Threads []OwnThread
	// Logins has a line for each login, and LoginHelp says how to add or remove one.
	// Both are empty for someone whom the agent does not serve.
	Logins, LoginHelp string
}

// OwnThread is a thread in which a person has asked something. They may have left its channel since.
type OwnThread struct {
	Thread Thread
	Direct bool
	// Title is the start of that person's own first message.
	Title, State string
	ActiveAt     time.Time
}
