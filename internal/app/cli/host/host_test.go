package host

import (
	"slices"
	"testing"

	"parley/internal/app/cli"
)

func TestCLIENT1OtherSystemsKnowEachServerCommand(t *testing.T) {
	names := func(server cli.Server) (all []string) {
		for _, cmd := range server.Commands(&cli.Settings{}) {
			all = append(all, cmd.Name())
		}
		return all
	}
	if here, elsewhere := names(Server), names(cli.NoServer); !slices.Equal(here, elsewhere) {
		t.Errorf("Linux has %v, and other systems refuse %v", here, elsewhere)
	}
}
