// Research shows a plan that alternates retrieval and inference.
// Its model is a script, so it needs no key.
package main

import "github.com/lapwing/lapwing/examples"

func main() { examples.Research.Main() }
