package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) libraryCommand() *cobra.Command { return &cobra.Command{Use: "library", Hidden: true} }
