package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"parley/internal/app/cli/interview"
	"parley/internal/app/client"
	"parley/internal/app/resource"
)

func loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "login [URL]", Short: "Sign in to a server through the browser", Args: cobra.MaximumNArgs(1),
		Long: "Sign in to a server through the browser, on this machine or on any other. Later commands use that server.\n" +
			"With no URL, say where you are signed in.",
	}
	allowHTTP := cmd.Flags().Bool("allow-http", false, "send the token unencrypted to an http:// address")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return showLogin(cmd)
		}
		address, err := client.Address(args[0])
		if err != nil {
			return err
		}
		return logIn(cmd, client.Remote{Address: address, AllowHTTP: *allowHTTP})
	}
	return cmd
}

func showLogin(cmd *cobra.Command) error {
	saved, err := loadLogins()
	if err != nil {
		return err
	}
	remote, err := saved.find(variable("PARLEY_URL"))
	if err != nil {
		return err
	}
	return describeLogin(cmd, remote)
}

func describeLogin(cmd *cobra.Command, remote client.Remote) error {
	c, err := dialRemote(remote)
	if err != nil {
		return err
	}
	who, err := c.Login(cmd.Context())
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Signed in to %s as %s (%s).\n",
		remote.Address, oneLine(who.Name), oneLine(string(who.Role)))
	return nil
}

func logIn(cmd *cobra.Command, remote client.Remote) error {
	saved, err := loadLogins()
	if err != nil {
		return err
	}
	if remote.Token, err = obtainToken(cmd, remote); err != nil {
		return err
	}
	earlier, notFound := saved.find(remote.Address)
	saved.add(remote)
	if err := saved.save(); err != nil {
		revokeErr := revoke(cmd.Context(), remote)
		return errors.Join(fmt.Errorf("cannot keep the token: %w", err), revokeErr)
	}
	if notFound == nil {
		if err := revoke(cmd.Context(), earlier); err != nil {
			cmd.PrintErrln("parley: your earlier token was not revoked:", oneLine(err.Error()))
		}
	}
	if variable("PARLEY_URL") != "" || variable("PARLEY_CONFIG") != "" {
		cmd.PrintErrln("PARLEY_URL or PARLEY_CONFIG is set here, and decides which server commands use.")
	}
	return describeLogin(cmd, remote)
}

// obtainToken sends the person to the console, and trades the code that they bring back.
func obtainToken(cmd *cobra.Command, remote client.Remote) (string, error) {
	c, err := dialRemote(remote)
	if err != nil {
		return "", err
	}
	if err := c.CheckLogin(cmd.Context()); err != nil {
		return "", err
	}
	verifier := rand.Text() + rand.Text()
	page := remote.Address + resource.LoginPath + resource.Challenge(verifier)
	asking := interview.AtTerminal(cmd)
	asking.Say("Open this page in a browser, on any machine, and confirm there:\n\n  %s\n", page)
	openBrowser(page)

	var token resource.Token
	_, err = asking.Ask(interview.Question{Text: "The code that it shows", Check: func(code string) (err error) {
		token, err = c.LogIn(cmd.Context(), resource.LoginCode{Code: code, Verifier: verifier})
		return err
	}})
	return token.Secret, err
}

// openBrowser tries only where the person sits at this machine's screen.
func openBrowser(page string) {
	hasScreen := runtime.GOOS != "linux" || variable("DISPLAY") != "" || variable("WAYLAND_DISPLAY") != ""
	if !hasScreen || variable("SSH_CONNECTION") != "" || !isTerminal(os.Stdin) {
		return
	}
	browser.Stdout, browser.Stderr = nil, nil
	// Some openers return only when the browser ends. A failure needs no word, since the address is on the screen.
	go func() { _ = browser.OpenURL(page) }()
}

func revoke(ctx context.Context, remote client.Remote) error {
	c, err := dialRemote(remote)
	if err != nil {
		return err
	}
	return c.LogOut(ctx)
}

func logoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "logout [URL]", Short: "Revoke the token from `parley login`, and forget it", Args: cobra.MaximumNArgs(1),
	}
	force := cmd.Flags().Bool("force", false, "forget the token even if the server cannot revoke it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		address := variable("PARLEY_URL")
		if len(args) > 0 {
			address = args[0]
		}
		return logOut(cmd, address, *force)
	}
	return cmd
}

func logOut(cmd *cobra.Command, address string, force bool) error {
	saved, err := loadLogins()
	if err != nil {
		return err
	}
	remote, err := saved.find(address)
	if err != nil {
		return err
	}
	outcome := "Signed out of %s.\n"
	if err := revoke(cmd.Context(), remote); err != nil {
		if !force {
			return fmt.Errorf("the token was not revoked: %w; try again, or only forget it with --force", err)
		}
		outcome = "Forgot the token for %s. It works until it expires, or an admin revokes it.\n"
	}
	saved.remove(remote.Address)
	if err := saved.save(); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), outcome, remote.Address)
	return nil
}
