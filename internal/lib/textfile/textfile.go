// Package textfile reads the text files that people give Parley, as their editors and programs save them.
package textfile

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns a file's text with LF line ends. The file is in UTF-8, or in what its byte order mark says.
// A line that is not valid UTF-8 is read as Windows-1252, in which Windows programs save plain text.
func Decode(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	lines := strings.Split(lineEnds.Replace(string(data)), "\n")
	for i, line := range lines {
		if strings.ContainsRune(line, 0) {
			return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", i+1)
		}
		if !utf8.ValidString(line) {
			lines[i], _ = charmap.Windows1252.NewDecoder().String(line) // it takes every byte
		}
	}
	return strings.Join(lines, "\n"), nil
}
