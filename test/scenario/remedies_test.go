package scenario

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/domain/recipe"
	"parley/internal/gateway/connector"
	"parley/test/connectortest"
)

// outside stands for the hosts behind the egress proxy. None exists.
type outside struct{ lookUps atomic.Int32 }

var errNoHost = errors.New("no such host")

// privateHost is the one name that has an address.
const privateHost = "intranet.example"

func (o *outside) resolve(_ context.Context, _, host string) ([]netip.Addr, error) {
	o.lookUps.Add(1)
	if host == privateHost {
		return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
	}
	return nil, errNoHost
}

func (*outside) dial(context.Context, string, string) (net.Conn, error) { return nil, errNoHost }

func TestFAULT4ARemedyWorksAfterTheSandboxWasStopped(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say marigold}")
		w.reply(ana, root, "{tool 1s}{leave}{call refuse context_full 1}{say Done.}")
		w.pass(10 * time.Second)
		w.wantPrompt("marigold", "3 passed", "serve", "cut off, since", "You had begun")
		w.wantText(w.shown(root), "Done.", "context was full")
	})
}

func TestFAULT9TheSandboxThatReplacesAPrivateTurnsNeedsConsentToo(t *testing.T) {
	withService := func(w *world) {
		w.settings.Network = []string{"pkg.example"}
		w.settings.Recipe.Services = []recipe.Service{
			{Name: "web", Dir: ".", Run: fetchScript + "http://pkg.example/", Timeout: time.Minute},
		}
	}
	scenario(t, func(w *world) {
		w.connectBank(ana, "ana")
		w.ask("{wait 1m}{use bank_balance}{leave}{call refuse context_full 1}")
		w.pass(30 * time.Second)
		before := w.outside.lookUps.Load()
		if before == 0 {
			w.Fatal("the service has not reached for its host")
		}
		w.pass(time.Minute)
		w.same(fmt.Sprint(w.outside.lookUps.Load()), fmt.Sprint(before))
		w.wantText(fmt.Sprint(w.echo.DMs(ana)), "pkg.example")
	}, withBank(new(connectortest.Bank), connector.ByToken), withService)
}

func TestFAULT10AMemoryOnWhichTheProgramQuitsIsReplaced(t *testing.T) {
	scenario(t, func(w *world) {
		root := w.ask("{say marigold}")
		w.restart()
		w.reply(ana, root, "{choke}{say One.}")
		w.wantText(w.shown(root), "quit unexpectedly")
		w.reply(ana, root, "{choke}{say Two.}")
		w.pass(2 * time.Second)
		w.wantPrompt("marigold", "{say Two.}")
		w.wantText(w.shown(root), "Two.", "quit again, so the agent carries on from this conversation's transcript")
	})
}
