// Flaky-retry shows the built-in agent fixing a flaky test.
// Its model is a script, so it needs no key.
package main

import "github.com/lapwing/lapwing/examples"

func main() { examples.FlakyRetry.Main() }
