package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) doCommand() *cobra.Command { return &cobra.Command{Use: "do", Hidden: true} }
