// Package textfile reads the text files that people give Parley, as their editors and programs save them.
package textfile

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns a file's text with LF line ends. The file is in UTF-8, or in what its byte order mark says.
func Decode(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	text := lineEnds.Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", i+1)
		}
	}
	return text, nil
}
