// Guarded shows rules refusing a coding agent that cheats.
// Its model is a script, so it needs no key.
package main

import "github.com/lapwing/lapwing/examples"

func main() { examples.Guarded.Main() }
