package resource

const (
	// MaxFileSize is the most bytes in one attachment, either way. The server holds to it as files.MaxSize.
	MaxFileSize = 25 << 20
	// MaxFiles is how many files go with one message or post.
	MaxFiles = 10
)

// Attachment is an upload, or a file of a post.
type Attachment struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Size int64  `json:"size"`
}
