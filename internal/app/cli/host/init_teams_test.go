package host

import (
	"archive/zip"
	"fmt"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/app/cli"
	"parley/internal/surface/teams"
	st "parley/test/surfacetest"
	tt "parley/test/teamstest"
	"parley/test/webtest"
)

// checkedManifest reads a package, whose manifest must follow Microsoft's schema and name icons of the right sizes.
func (s *session) checkedManifest(fake *tt.Teams, path string) gjson.Result {
	s.Helper()
	archive, err := zip.OpenReader(path)
	s.must(err)
	defer archive.Close()
	data, err := fs.ReadFile(archive, "manifest.json")
	s.must(err)
	manifest := gjson.ParseBytes(data)
	fake.Validate("", manifest.Raw)
	for icon, size := range map[string]string{"color": "(192,192)", "outline": "(32,32)"} {
		file, err := archive.Open(manifest.Get("icons." + icon).Str)
		s.must(err)
		picture, err := png.Decode(file)
		s.must(err)
		s.same(icon, picture.Bounds().Size().String(), size)
	}
	return manifest
}

func TestTEAMS11InitWritesThePackageAndSoDoesACommand(t *testing.T) {
	s, fake := newSession(t, ""), tt.New(t, webtest.Serve)
	fake.UseSchema(st.ToolPath("app-manifest-1.1.2/v1.23/MicrosoftTeams.schema.json"))
	o := fake.Options
	s.setUp.extra = map[string]string{"login_url": o.LoginURL, "metadata_url": o.MetadataURL, "service_url": o.ServiceURL}
	name := strings.Repeat("a", 32)
	s.start("teams", name, "", "", tt.AppID, tt.Tenant, o.ClientSecret, "", "")
	s.await("Upload an app")
	s.end()
	manifest := s.checkedManifest(fake, filepath.Join(filepath.Dir(s.file), name+"-teams.zip"))
	const ids = "[id,bots.0.botId,webApplicationInfo.id]"
	s.same("the ids", manifest.Get(ids).Raw, fmt.Sprintf("[%q,%[1]q,%[1]q]", tt.AppID))
	s.same("the consents", manifest.Get("authorization.permissions.resourceSpecific.#.name").Raw,
		`["ChannelMessage.Read.Group","ChatMessage.Read.Chat","ChannelSettings.Read.Group","TeamSettings.Read.Group"]`)

	t.Chdir(t.TempDir())
	run := func(args ...string) error {
		cmd := teamsPackageCommand(&cli.Settings{File: s.file})
		cmd.SetArgs(args)
		cmd.SetOut(s)
		cmd.SetErr(s)
		return cmd.Execute()
	}
	if run("nobody") == nil || run(name, "--id", "7") == nil {
		t.Error("an unknown agent or a wrong id was taken")
	}
	if written, _ := os.ReadDir("."); len(written) > 0 {
		t.Errorf("a refusal left %v", written)
	}
	s.must(run(name, "--id", tt.Group))
	manifest = s.checkedManifest(fake, name+"-teams.zip")
	s.same("the ids", manifest.Get(ids).Raw, fmt.Sprintf("[%q,%q,%[2]q]", tt.Group, tt.AppID))
	st.SkipIfUnchecked(t)
}

func TestTEAMS8GraphIsThatOfTheCloudThatSignsIn(t *testing.T) {
	for keys, want := range map[string]string{
		"": "https://graph.microsoft.com",
		", login_url: 'https://login.microsoftonline.us/'": "https://graph.microsoft.us",
		", login_url: 'https://login.example.com'":         "",
		", graph_url: 'https://dod-graph.microsoft.us/'":   "https://dod-graph.microsoft.us",
	} {
		const form = "agents: {echo: {runtime: claude, teams: {app_id: %s, tenant: %s, client_secret: dummy-secret%s}}}"
		s := newSession(t, fmt.Sprintf(form, tt.AppID, tt.Tenant, keys))
		_, echo := s.saved()
		s.same(keys, echo.Apps[0].Setup.(teams.Options).GraphURL, want)
	}
}
