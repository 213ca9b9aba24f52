package resource

// On a terminal's WebSocket, binary messages are the keys and the output. Text messages hold one of these types.

// TerminalControl is what a client says.
type TerminalControl struct {
	// Rows and Columns are the new size, unless they are 0.
	Rows    uint16 `json:"rows,omitempty"`
	Columns uint16 `json:"columns,omitempty"`
	// Shown counts the bytes of output that the client has dealt with since it last said so.
	Shown int `json:"shown,omitempty"`
}

// TerminalEnd is the server's last message.
type TerminalEnd struct {
	// Status is the shell's exit status, if Say is empty.
	Status int `json:"status"`
	// Say is why the terminal was refused or ended.
	Say string `json:"say,omitempty"`
}

const (
	// MaxTerminalMessage is the most bytes in one message, in either direction.
	MaxTerminalMessage = 32 << 10
	// TerminalWindow is how much output the server sends ahead of what the client has shown. Without that bound, Ctrl-C
	// would take effect only after all that a fast program has written.
	TerminalWindow = 128 << 10
)
