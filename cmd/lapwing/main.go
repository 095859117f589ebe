// Lapwing keeps an agent working until an independent gate passes.
package main

import (
	"os"

	"github.com/lapwing/lapwing/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
