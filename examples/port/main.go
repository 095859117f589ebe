// Port shows a plan porting files in parallel, with reviewers and then a gated loop.
// Its model is a script, so it needs no key.
package main

import "github.com/lapwing/lapwing/examples"

func main() { examples.Port.Main() }
