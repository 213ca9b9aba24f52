package gitea_test

import (
	"log/slog"
	"testing"
	"time"

	"parley/internal/surface"
	"parley/test/forgetest"
)

func TestTheForgeContract(t *testing.T) {
	t.Parallel()
	forgetest.Run(t, func(t *testing.T) forgetest.World {
		t.Parallel()
		host := shared.Server(t).NewHost(repoName(t))
		options := host.App()
		options.CheckingTakes = 3 * time.Second
		env := surface.Env{Transport: host.Client.Transport, Log: slog.New(slog.DiscardHandler)}
		return forgetest.World{Adapter: options.Open(env).(forgetest.Adapter), Host: host}
	})
}
