// Refunds shows a plan being checked, rehearsed, approved and resumed.
// Its model is a script, so it needs no key.
package main

import "github.com/lapwing/lapwing/examples"

func main() { examples.Refunds.Main() }
