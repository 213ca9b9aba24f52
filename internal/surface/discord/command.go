package discord

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"parley/internal/surface"
)

const (
	// commandDescription also tells Parley's command from the application's others.
	commandDescription = "Commands for this agent"
	commandFormat      = `{"name":%s,"description":"` + commandDescription + `",` +
		`"options":[{"type":3,"name":"command","description":"Such as help or status"}]}`
	// chatInput is the kind of command that is typed after a slash.
	chatInput = 1
)

var errCommandTaken = errors.New("the application has another command by that name; choose a different `command`")

func commandsPath(app string) string { return "/applications/" + app + "/commands" }

func isParleys(command gjson.Result) bool {
	return command.Get("description").Str == commandDescription
}

func (a *App) hasCommandName(command gjson.Result) bool {
	return command.Get("type").Int() == chatInput && command.Get("name").Str == a.Command
}

func (a *App) takesCommandName(command gjson.Result) bool {
	return a.hasCommandName(command) && !isParleys(command)
}

func (a *App) checkCommand(ctx context.Context, app string) error {
	if a.Command == "" {
		return nil
	}
	all, err := a.call(ctx, http.MethodGet, commandsPath(app), nil)
	if err == nil && slices.ContainsFunc(all.Array(), a.takesCommandName) {
		return fmt.Errorf("/%s: %w", a.Command, errCommandTaken)
	}
	return err
}

// offerCommand sets the bot's one slash command, or takes it away.
func (g *gateway) offerCommand(ctx context.Context, app string) {
	err := surface.TryBriefly(ctx, func() error { return g.setCommand(ctx, app) })
	if err != nil && ctx.Err() == nil {
		g.env.Log.Warn("cannot set the slash command", "err", err)
	}
}

// setCommand changes only commands that Parley made.
func (g *gateway) setCommand(ctx context.Context, app string) error {
	listed, err := g.call(ctx, http.MethodGet, commandsPath(app), nil)
	if err != nil {
		return err
	}
	all := listed.Array()
	g.commandTaken.Store(slices.ContainsFunc(all, g.takesCommandName))
	for _, command := range all {
		if !isParleys(command) || g.hasCommandName(command) {
			continue
		}
		if _, err := g.call(ctx, http.MethodDelete, commandsPath(app)+"/"+command.Get("id").Str, nil); err != nil {
			return err
		}
	}
	if g.commandTaken.Load() {
		return &surface.Error{Fault: surface.Refused, Err: errCommandTaken}
	}
	if g.Command == "" || slices.ContainsFunc(all, g.hasCommandName) {
		return nil
	}
	_, err = g.call(ctx, http.MethodPost, commandsPath(app), fmt.Appendf(nil, commandFormat, surface.JSON(g.Command)))
	return err
}
