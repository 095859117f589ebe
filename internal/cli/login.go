package cli

import (
	"os"

	"github.com/lapwing/lapwing/internal/connect/oauth"
	"github.com/lapwing/lapwing/internal/text/tone"
	"github.com/spf13/cobra"
)

// clientSecretVariable is no flag, since other users of a machine can read a command line.
const clientSecretVariable = "LAPWING_CLIENT_SECRET"

func (a *app) loginCommand() *cobra.Command {
	options := oauth.Options{Visit: a.visit}
	command := &cobra.Command{
		Use: "login SERVICE", Short: "Log in to a remote MCP server of lapwing.yaml", Args: takes(1, 1),
		Long: `Log in to a remote MCP server of lapwing.yaml, with OAuth in a browser. The tokens
are kept in the state folder, where no agent can read them, and are renewed as needed.`,
		RunE: a.inFolder(func(command *cobra.Command, dir string, args []string) error {
			options.ClientSecret = os.Getenv(clientSecretVariable)
			if err := a.runner.Login(command.Context(), dir, args[0], specFlags(command), options); err != nil {
				return err
			}
			a.printf("Logged in to %s.\n", args[0])
			return nil
		}),
	}
	settingsOf(command).profile()
	flags := command.Flags()
	flags.StringVar(&options.ClientID, "client-id", "", "the `ID` of an app that you registered; any secret goes in $"+clientSecretVariable)
	flags.IntVar(&options.Port, "port", 0, "the browser comes back to http://127.0.0.1:`PORT`/callback (default: any free port)")
	flags.StringArrayVar(&options.Scopes, "scope", nil, "ask for this `SCOPE`, in place of those that the server suggests; repeatable")
	return command
}

func (a *app) logoutCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "logout SERVICE", Short: "Forget the login to a remote MCP server", Args: takes(1, 1),
		RunE: a.inFolder(func(command *cobra.Command, dir string, args []string) error {
			forgotten, err := a.runner.Logout(command.Context(), dir, args[0], specFlags(command))
			switch {
			case err != nil:
				return err
			case forgotten:
				a.printf("Logged out of %s.\n", args[0])
			default:
				a.printf("There was no login to %s.\n", args[0])
			}
			return nil
		}),
	}
	settingsOf(command).profile()
	return command
}

// visit shows a page's address, and opens it in $BROWSER or, at a terminal, in the usual one.
func (a *app) visit(page string) {
	a.say(tone.Plain, "To log in, open this page:\n\n  "+page+"\n")
	if os.Getenv("BROWSER") != "" || isTerminal(os.Stderr) {
		_ = browse(page) // without a browser, the user has the address
	}
}
