package console

import (
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
)

// maxShownImage is the size past which an image is only offered, since every reader of the page would fetch it.
const maxShownImage = 10 << 20

// These formats hold only pixels. SVG is not among them, since it can hold a script.
var (
	imageEndings = []string{".png", ".jpg", ".jpeg", ".gif", ".webp"}
	imageTypes   = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}
)

func showsInPlace(name string, size int64) bool {
	return size <= maxShownImage && slices.Contains(imageEndings, strings.ToLower(path.Ext(name)))
}

// imageType goes by a file's first bytes, since its name is anyone's to choose. It is "" for any but a safe image.
func imageType(content io.ReaderAt) string {
	start := make([]byte, 512)
	n, _ := content.ReadAt(start, 0) // a short file gives an error with its bytes
	if found := http.DetectContentType(start[:n]); slices.Contains(imageTypes, found) {
		return found
	}
	return ""
}
