package cli

import (
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/lapwing/lapwing/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use: "demo", Short: "Watch the gate send back a scripted agent that claims success too soon", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := exec.LookPath("go"); err != nil {
				return usage("the demo's gate is `go test`, and go is not on PATH; install Go from https://go.dev/dl")
			}
			dir, err := os.MkdirTemp("", "lapwing-demo-")
			if err != nil {
				return err
			}
			if err := demo.Write(dir); err != nil {
				return err
			}
			a.console.say(plain, "This demo uses a scripted agent, not a model: it needs no key and no network.\n"+
				"The tests, the gate and the journal are real.\n")
			return a.start(command.Context(), dir, demo.Spec, nil, "", false)
		},
	})
}
