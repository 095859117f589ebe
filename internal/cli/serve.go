package cli

import (
	"github.com/lapwing/lapwing/internal/web"
	"github.com/spf13/cobra"
)

func (a *app) serveCommand() *cobra.Command {
	o := web.Options{Say: a.say, ShowToken: isTerminal(a.console.file), Browse: browse}
	command := &cobra.Command{
		Use: "serve", Short: "Serve a page to watch and decide from, fire schedules, and wake runs", Args: takes(0, 0),
		RunE: a.opened(func(command *cobra.Command, _ []string) error {
			outliveReader()
			return web.Serve(command.Context(), a.runner, o)
		}),
	}
	command.Flags().BoolVar(&o.Open, "open", false, "open the page in a browser, signed in; if it is being served already, open that one")
	command.Flags().StringVar(&o.PublicURL, "public-url", "", "the `URL` at which a tunnel or proxy offers the page, for links and the check of Host")
	command.Flags().StringVar(&o.Address, "listen", "127.0.0.1:0", "the `ADDRESS` to listen on; port 0 is any free one")
	command.Flags().StringVar(&o.KeyPath, "key", "", "the SSH key `FILE` to sign with (default: the first that a run trusts)")
	return command
}
