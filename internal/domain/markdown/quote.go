package markdown

import "strings"

var quotedLines = strings.NewReplacer("\r\n", "\n> ", "\r", "\n> ", "\n", "\n> ")

// Quote marks each line of a text, however the line ends. It gives nothing for an empty text.
func Quote(text string) string {
	if text == "" {
		return ""
	}
	return "> " + quotedLines.Replace(text)
}
