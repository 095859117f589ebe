package census

import _ "embed"

//go:embed probes/vitest.cjs
var vitestProbe string

// vitestRunner is counted from the state that Vitest shows its reporters.
var vitestRunner = &runner{
	name:   "vitest",
	starts: program("vitest"),
	probe:  func(t *Taker, p *probe) { p.preload(t, "vitest", vitestProbe) },
	plant:  plantExpect,
}
