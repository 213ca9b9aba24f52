package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"parley/internal/app/cli"
	"parley/internal/app/config"
	"parley/internal/surface/teams"
)

const uploadPackage = "In Teams, choose Apps, Manage your apps, Upload an app, and pick that file. " +
	"Then add the app to each team and chat; whoever adds it gives the consent to read messages there."

// writeTeamsPackage is the last step of putting an agent on Teams.
func (u *setUp) writeTeamsPackage() error {
	cfg, err := u.preview()
	if err != nil {
		return err
	}
	packed, err := teamsPackage(cfg, u.agent, "")
	if err != nil {
		return err
	}
	path := filepath.Join(filepath.Dir(u.file.path), u.agent+"-teams.zip")
	if err := os.WriteFile(path, packed, 0o644); err != nil {
		return fmt.Errorf("%w; `parley teams-package %s` writes the app's package elsewhere", err, u.agent)
	}
	u.Say("Saved the app's package as %s.\n%s", path, uploadPackage)
	return nil
}

func teamsPackageCommand(s *cli.Settings) *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use: "teams-package AGENT", Short: "Write AGENT-teams.zip, the app to upload to Teams", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := config.Load(s.File, os.Getenv)
			if err != nil {
				return err
			}
			packed, err := teamsPackage(cfg, args[0], strings.ToLower(id))
			if err != nil {
				return err
			}
			path := args[0] + "-teams.zip"
			if err := os.WriteFile(path, packed, 0o644); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Saved %s.\n%s\n", path, uploadPackage)
			return nil
		},
	}
	cmd.Flags().StringVar(&id, "id", "", "the `ID` of an app that you have in Teams, to update it (default: app_id)")
	return cmd
}

func teamsPackage(cfg *config.Config, name, id string) ([]byte, error) {
	if id != "" && !regexp.MustCompile(teams.ObjectID).MatchString(id) {
		return nil, errors.New("--id is not an app's id; copy it from the app's page in the Teams Developer Portal")
	}
	for _, a := range cfg.Agents {
		for _, app := range a.Apps {
			bot, onTeams := app.Setup.(teams.Options)
			if onTeams && string(a.ID) == name {
				p := teams.Package{BotID: bot.AppID, ID: id, Name: a.Handle, Site: cfg.PublicURL, MadeAt: time.Now()}
				return p.Zip()
			}
		}
	}
	return nil, fmt.Errorf("no agent %q is on Teams; `parley init --surface teams` puts one there", name)
}
