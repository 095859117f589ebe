// Rewrite shows a plan rewriting 1,000 sentences, and auditing each.
// Its model is a script, so it needs no key.
package main

import "github.com/lapwing/lapwing/examples"

func main() { examples.Rewrite.Main() }
