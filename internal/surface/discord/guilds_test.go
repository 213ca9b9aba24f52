package discord_test

import (
	"testing"
	"time"

	dt "parley/test/discordtest"
	"parley/test/surfacetest"
)

func TestADDR8OnlyListedServersAreServed(t *testing.T) {
	surfacetest.Bubble(t, func(t *testing.T) {
		w := newWorld(t)
		sink := surfacetest.Listen(t, w.app)
		for guild, want := range map[string]int{dt.Guild: 1, "1400000000000000099": 0} {
			w.Dispatch("MESSAGE_CREATE", surfacetest.JSON(
				`{"id":"1400000000000000100","guild_id":%s,"channel_id":%s,"author":{"id":%s},"content":%s}`,
				guild, dt.Channel, dt.Ana, dt.Mention))
			time.Sleep(time.Second)
			if got := sink.Take(); len(got) != want {
				t.Errorf("from the server %s, got %+v", guild, got)
			}
		}
	})
}
