package discord_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/internal/surface"
	dt "parley/test/discordtest"
	"parley/test/surfacetest"
)

// The commands and interactions are composed from Discord's documentation, not recorded.
func TestDISCORD11AnApplicationsOtherCommandsAreLeftAlone(t *testing.T) {
	const others = "deploy:Ships echo:"
	for command, want := range map[string]string{
		"echo":   others + " echo:Commands for this agent",
		"old":    others + " old:Commands for this agent",
		"deploy": others,
		"":       others,
	} {
		surfacetest.Bubble(t, func(t *testing.T) {
			w := newWorld(t)
			w.Commands = []dt.Command{
				{ID: "1", Type: 1, Name: "deploy", Description: "Ships"},
				{ID: "2", Type: 3, Name: "echo"},
				{ID: "3", Type: 1, Name: "old", Description: "Commands for this agent"},
			}
			w.Options.Command = command
			app := w.Options.Open(w.Env())
			surfacetest.Listen(t, app)
			// The fake fails the test for an answer to any of these: two commands, and a request to complete one.
			const interaction = `{"id":"9","token":"dummy-interaction-token","type":%s,"data":{"type":%s,"name":%s}}`
			w.Dispatch("INTERACTION_CREATE", surfacetest.JSON(interaction, 2, 1, "deploy"))
			w.Dispatch("INTERACTION_CREATE", surfacetest.JSON(interaction, 2, 3, "echo"))
			w.Dispatch("INTERACTION_CREATE", surfacetest.JSON(interaction, 4, 1, "deploy"))
			time.Sleep(time.Second)

			var got []string
			w.With(func() {
				for _, c := range w.Commands {
					got = append(got, c.Name+":"+c.Description)
				}
			})
			if strings.Join(got, " ") != want {
				t.Errorf("with the command %q, the application has %q", command, got)
			}
			_, err := app.(surface.Checker).Check(t.Context(), nil)
			if strings.Contains(fmt.Sprint(err), "another command by that name") != (command == "deploy") {
				t.Errorf("with the command %q, the check gives %v", command, err)
			}
		})
	}
}
