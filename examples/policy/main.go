// Policy shows a policy holding against a gullible model.
// Its model is a script, so it needs no key.
package main

import "github.com/lapwing/lapwing/examples"

func main() { examples.Policy.Main() }
