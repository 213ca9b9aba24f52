package cli

import (
	"os"

	"golang.org/x/sys/windows"
)

// interpretEscapes has a Windows console act on escape sequences, and not print them.
func interpretEscapes(screen *os.File) {
	console := windows.Handle(screen.Fd())
	var mode uint32
	if windows.GetConsoleMode(console, &mode) == nil {
		_ = windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) // an old console lacks it
	}
}
