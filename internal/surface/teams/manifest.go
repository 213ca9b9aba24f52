package teams

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"time"

	"parley/internal/surface"
)

// manifestVersion is from before 1.25, with which an app must also offer itself in shared and private channels.
const manifestVersion = "1.23"

// manifest takes its values as JSON.
const manifest = `{
  "$schema": "https://developer.microsoft.com/json-schemas/teams/v%[1]s/MicrosoftTeams.schema.json",
  "manifestVersion": "%[1]s",
  "version": %[2]s,
  "id": %[3]s,
  "name": {"short": %[4]s},
  "description": {"short": "An AI coding agent", "full": "An AI coding agent. Mention it, or send it a message."},
  "developer": {"name": "Parley", "websiteUrl": %[5]s, "privacyUrl": %[5]s, "termsOfUseUrl": %[5]s},
  "icons": {"color": "color.png", "outline": "outline.png"},
  "accentColor": "#1F4E79",
  "bots": [{"botId": %[6]s, "scopes": ["personal", "team", "groupChat"], "supportsFiles": true}],
  "webApplicationInfo": {"id": %[6]s, "resource": %[7]s},
  "authorization": {"permissions": {"resourceSpecific": %[8]s}}
}
`

// Package describes the app that people install in Teams.
type Package struct {
	// BotID is the bot's app_id. ID is the app's own in Teams, if that differs.
	BotID, ID string
	Name      string
	// Site is where Teams sends people who want to know about the app. It may be empty.
	Site string
	// MadeAt gives the version, since Teams takes an update only if that is higher.
	MadeAt time.Time
}

// Zip makes the file to upload.
func (p Package) Zip() ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, file := range []struct {
		name    string
		content []byte
	}{
		{"manifest.json", p.manifest()},
		{"color.png", icon(192, color.NRGBA{R: 0x1f, G: 0x4e, B: 0x79, A: 0xff})},
		{"outline.png", icon(32, color.NRGBA{})},
	} {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: file.name, Method: zip.Deflate, Modified: p.MadeAt})
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(file.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}

func (p Package) manifest() []byte {
	type consent struct {
		Name string `json:"name"`
		Type string `json:"type"`
	}
	var consents []consent
	for _, name := range []string{readChannels, readChats, readChannelSettings, readTeamSettings} {
		consents = append(consents, consent{Name: name, Type: "Application"})
	}
	const longestName = 30
	name := []rune(p.Name)
	at := p.MadeAt.UTC()
	version := fmt.Sprintf("%d.%d.%d", at.Year(), at.YearDay(), at.Hour()*3600+at.Minute()*60+at.Second())
	text := surface.JSON[string]
	return fmt.Appendf(nil, manifest, manifestVersion, text(version), text(cmp.Or(p.ID, p.BotID)),
		text(string(name[:min(len(name), longestName)])), text(cmp.Or(p.Site, "https://example.com")),
		text(p.BotID), text("api://botid-"+p.BotID), surface.JSON(consents))
}

// icon draws a white speech bubble.
func icon(size int, background color.NRGBA) []byte {
	picture := image.NewNRGBA(image.Rect(0, 0, size, size))
	for y := range size {
		for x := range size {
			// These run from -1 to 1.
			across, down := float64(2*x+1)/float64(size)-1, float64(2*y+1)/float64(size)-1
			inBody := across*across+down*down < 0.36
			inTail := across > -0.6 && across < 0 && down > 0 && down < 0.6
			picture.SetNRGBA(x, y, background)
			if inBody || inTail {
				picture.Set(x, y, color.White)
			}
		}
	}
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, picture) // a buffer takes any picture that has a size
	return encoded.Bytes()
}
