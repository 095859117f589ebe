package census

import _ "embed"

//go:embed probes/mocha.cjs
var mochaProbe string

// mochaRunner is counted from the events that Mocha sends its reporter.
var mochaRunner = &runner{
	name:   "mocha",
	starts: program("mocha", "_mocha"),
	probe:  func(t *Taker, p *probe) { p.preload(t, "mocha", mochaProbe) },
	plant: plantScript([]assertion{ // Chai's and should.js's; nodeRunner has those of assert
		{`expect\((?s:.*)\.to(\.be)?\.equal\(`, "expect(1).to.equal(2)"},
		{`expect\((?s:.*)\.to\.deep\.equal\(`, "expect([1]).to.deep.equal([2])"},
		{`expect\((?s:.*)\.to\.eql\(`, "expect([1]).to.eql([2])"},
		{`expect\((?s:.*)\.to\.throw\(`, "expect(() => 1).to.throw()"},
		{`.*\.should\.equal\(`, "(1).should.equal(2)"},
	}),
}
