package slack

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
)

// Slack's own media types. A canvas is downloaded as HTML.
const (
	canvasType = "application/vnd.slack-docs"
	listType   = "application/vnd.slack-list"
)

type file struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Title    string `json:"title"`
	AltText  string `json:"alt_txt"`
	Type     string `json:"mimetype"`
	Size     int64  `json:"size"`
	Mode     string `json:"mode"`
	Subtype  string `json:"subtype"`
	Access   string `json:"file_access"`
	URL      string `json:"url_private"`
	Download string `json:"url_private_download"`

	External    bool   `json:"is_external"`
	ExternalURL string `json:"external_url"`
	// CSV is the address of a list's items.
	CSV string `json:"list_csv_download_url"`

	// VTT is the address of a clip's whole transcript.
	VTT        string `json:"vtt"`
	Transcript struct {
		Preview struct {
			Content string `json:"content"`
			HasMore bool   `json:"has_more"`
		} `json:"preview"`
	} `json:"transcription"`

	// The next fields are an email's.
	Subject string `json:"subject"`
	From    []struct {
		Original string `json:"original"`
	} `json:"from"`
	PlainText   string `json:"plain_text"`
	Attachments int    `json:"original_attachment_count"`
}

// unavailable says why a file has no content for the app, or is empty.
func (f file) unavailable() string {
	switch {
	case f.Mode == "tombstone", f.Access == "file_not_found":
		return fileDeleted
	case f.Mode == "hidden_by_limit":
		return "the workspace's plan hides files of that age"
	case f.Access == "access_denied", f.Access == "not_visible":
		return fileNotShared
	case f.External, f.Mode == "external":
		return "it is kept outside Slack; upload a copy"
	}
	return ""
}

// attachment keeps the address in the reference. It is no secret, since it needs the token.
func (f file) attachment() chat.File {
	address := cmp.Or(f.Download, f.URL)
	out := chat.File{Name: cmp.Or(f.Name, f.Title), Type: f.Type, Size: f.Size}
	// The size of a canvas or a list is not that of its download.
	switch {
	case f.Type == canvasType, f.Mode == "quip", f.Mode == "canvas":
		out = chat.File{Name: cmp.Or(f.Title, f.Name, "canvas") + ".html", Type: canvasType}
	case f.CSV != "":
		address = f.CSV
		out = chat.File{Name: cmp.Or(f.Title, f.Name, "list") + ".csv", Type: "text/csv"}
	case f.Type == listType:
		// A look-up gives the address of its items.
		address = ""
	}
	out.Ref = strings.TrimSpace(f.ID + " " + address)
	return out
}

// file adds a file, and returns what people can read of it in the message.
func (r *reading) file(f file) string {
	if why := f.unavailable(); why != "" {
		r.omit("a file", why)
		if address := cmp.Or(f.ExternalURL, f.URL); address != "" && (f.External || f.Mode == "external") {
			return labelled("File", link(cmp.Or(f.Title, f.Name), address))
		}
		return ""
	}
	if f.Mode == "email" && f.PlainText != "" {
		return r.email(f)
	}
	r.add(f.attachment())
	switch {
	case f.Subtype == "slack_audio", f.Subtype == "slack_video":
		return r.clip(f)
	case f.AltText != "":
		return markdown.Quote("Description of " + f.Name + ":\n" + f.AltText)
	}
	return ""
}

func (r *reading) add(f chat.File) {
	if !slices.Contains(r.files, f) {
		r.files = append(r.files, f)
	}
}

func (r *reading) email(f file) string {
	if f.Attachments > 0 {
		r.omit("an email's attachments", "Slack does not share them as files; upload them")
	}
	heading := "Email"
	if len(f.From) > 0 {
		heading += " from " + f.From[0].Original
	}
	return markdown.Quote(labelled(heading, cmp.Or(f.Subject, f.Title)) + "\n" + strings.TrimSpace(f.PlainText))
}

func (r *reading) clip(f file) string {
	preview := f.Transcript.Preview
	switch {
	case preview.Content != "" && !preview.HasMore:
	case f.VTT != "":
		r.add(chat.File{Ref: f.ID + " " + f.VTT, Name: f.Name + ".vtt", Type: "text/vtt"})
	default:
		r.omit("what is said in a clip", "Slack has not given its whole transcript")
	}
	if preview.Content == "" {
		return ""
	}
	if preview.HasMore {
		preview.Content += " …"
	}
	return markdown.Quote("Transcript of " + f.Name + ":\n" + preview.Content)
}

// fileBlock reads a file that an app keeps outside Slack.
func (r *reading) fileBlock(n gjson.Result) string {
	var f file
	_ = json.Unmarshal([]byte(n.Get("file").Raw), &f) // the omission needs none of it
	f.External = true
	return r.file(f)
}
