package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/app/terminal"
)

// pollBuildEvery is how often `rebuild` asks whether its build has ended.
const pollBuildEvery = 300 * time.Millisecond

func environmentsCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use: "environments", Short: "List the prebuilt bases, with their age and last build", Args: cobra.NoArgs,
	}
	cmd.AddCommand(showEnvironmentCommand(s), rebuildEnvironmentCommand(s))
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, _ []string) (resource.Environments, error) {
		return c.Environments(cmd.Context())
	}, func(w io.Writer, all resource.Environments) {
		table(w, "ID AGENT KIND STATE BASE SIZE LAST-BUILD TOOK MADE-OF", all.Environments, environmentRow)
		for _, e := range all.Environments {
			if e.Failed() {
				cmd.PrintErrf("\n%s failed: %s\n`%s` has its log.\n",
					oneLine(e.ID), oneLine(e.LastBuild.Failure), s.Command("environments show "+oneLine(e.ID)))
			}
		}
	})
}

func environmentRow(e resource.Environment) []string {
	var age, size, ended, took string
	if e.Base != nil {
		age = humanize.Time(e.Base.Built)
		size = humanize.Bytes(uint64(e.Base.Size))
	}
	if e.LastBuild != nil {
		ended = when(e.LastBuild.Ended)
		took = e.LastBuild.Took().String()
	}
	return []string{e.ID, e.Agent, string(e.Kind), e.State(), age, size, ended, took, e.MadeOf()}
}

func showEnvironmentCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use: "show ENVIRONMENT_ID", Short: "Show an environment, with its last build's log", Args: cobra.ExactArgs(1),
	}
	return listing(s, cmd, func(cmd *cobra.Command, c *client.Client, args []string) (resource.Environment, error) {
		return c.Environment(cmd.Context(), args[0])
	}, showEnvironment)
}

func showEnvironment(w io.Writer, e resource.Environment) {
	fact := func(name, value string) {
		if value != "" {
			fmt.Fprintf(w, "%-11s %s\n", name, oneLine(value))
		}
	}
	fact("Agent", e.Agent)
	fact("State", e.State())
	fact("Image", e.Image)
	fact("Packages", strings.Join(e.Packages, ", "))
	for _, r := range e.Repos {
		fact("Repository", r.URL+" "+r.Branch+" "+r.Commit)
	}
	fact("For", e.Audience)
	if e.Base != nil {
		fact("Base", "built "+humanize.Time(e.Base.Built)+", "+humanize.Bytes(uint64(e.Base.Size)))
		if e.Base.SetupInThreads {
			fact("Setup", "runs in each new thread, since the base lacks what it makes")
		}
	}
	if b := e.LastBuild; b != nil {
		fact("Last build", fmt.Sprintf("ended %s, after %s", when(b.Ended), b.Took()))
		fact("Failure", b.Failure)
		if b.Log != "" {
			fmt.Fprintf(w, "\n%s\n", strings.TrimRight(terminal.Printable(b.Log), "\n"))
		}
	}
}

func rebuildEnvironmentCommand(s *Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use: "rebuild ENVIRONMENT_ID", Short: "Build an environment again, and wait for that", Args: cobra.ExactArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = s.client(func(cmd *cobra.Command, c *client.Client, args []string) error {
		e, err := rebuild(cmd, c, args[0])
		if cmd.Context().Err() != nil {
			return errors.New("stopped waiting; a build that has begun goes on")
		}
		if err != nil {
			return err
		}
		if !*asJSON {
			showEnvironment(cmd.OutOrStdout(), e)
		} else if err := PrintJSON(cmd.OutOrStdout(), e); err != nil {
			return err
		}
		if e.Failed() {
			return errors.New("the build failed. " + e.Meanwhile())
		}
		return nil
	})
	return cmd
}

// rebuild gives the environment once a build has ended that began after this call.
func rebuild(cmd *cobra.Command, c *client.Client, id string) (resource.Environment, error) {
	ctx := cmd.Context()
	e, err := c.Environment(ctx, id)
	if err != nil {
		return e, err
	}
	// A build that is running may have begun before whatever this one is meant to pick up.
	if e.Building {
		cmd.PrintErrln("Waiting for the build that is running.")
		if e, err = awaitBuild(ctx, c, e); err != nil {
			return e, err
		}
	}
	before, err := c.RebuildEnvironment(ctx, id)
	if err != nil {
		return e, err
	}
	cmd.PrintErrln("Building.")
	e, err = awaitBuild(ctx, c, before)
	if err == nil && lastEnded(e).Equal(lastEnded(before)) {
		return e, errors.New("the build was cut short, as it is when its node stops; rebuild again")
	}
	return e, err
}

// awaitBuild gives the environment once the build that it had running has ended or is gone.
func awaitBuild(ctx context.Context, c *client.Client, before resource.Environment) (resource.Environment, error) {
	for {
		e, err := c.Environment(ctx, before.ID)
		if err != nil || !e.Building || !lastEnded(e).Equal(lastEnded(before)) {
			return e, err
		}
		time.Sleep(pollBuildEvery)
	}
}

func lastEnded(e resource.Environment) time.Time {
	if e.LastBuild == nil {
		return time.Time{}
	}
	return e.LastBuild.Ended
}
