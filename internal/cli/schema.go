package cli

import (
	"github.com/spf13/cobra"

	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/spec"
)

// This writes schema/*.json, and commands.md and settings.md in docs/reference.
//go:generate go test -run TestGeneratedFiles . -update

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema config|spec",
		Short:     "Print the JSON Schema of lapwing.yaml, or of a spec's front matter",
		Example:   "  lapwing schema config > lapwing.schema.json",
		ValidArgs: []string{spec.ConfigTable, spec.SpecTable},
		Args:      takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] != spec.ConfigTable && args[0] != spec.SpecTable {
				return usage("there is no schema %q; ask for config or spec", args[0])
			}
			schema, err := config.Reader().Schema(args[0])
			if err != nil {
				return err
			}
			a.printf("%s", schema)
			return nil
		},
	}
}
