package census

import _ "embed"

//go:embed probes/tox.py
var toxPlugin string

// toxRunner runs no tests of its own. It drops most variables, so its probe is a
// plugin that hands the other runners' probes on to its commands.
var toxRunner = &runner{
	name:   "tox",
	starts: func(args []string) bool { return program("tox")(args) || runsModule(args, "tox") },
	probe:  func(_ *Taker, p *probe) { p.pythonPlugin("tox", toxPlugin) },
}
