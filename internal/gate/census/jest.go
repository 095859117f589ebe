package census

import _ "embed"

//go:embed probes/jest.cjs
var jestProbe string

// jestRunner is counted from the results that Jest's core returns.
var jestRunner = &runner{
	name:   "jest",
	starts: program("jest"),
	probe:  func(t *Taker, p *probe) { p.preload(t, "jest", jestProbe) },
	plant:  plantExpect,
}

var plantExpect = plantScript([]assertion{
	{`expect\((?s:.*)\.toBe\(`, "expect(1).toBe(2)"},
	{`expect\((?s:.*)\.toEqual\(`, "expect([1]).toEqual([2])"},
	{`expect\((?s:.*)\.toStrictEqual\(`, "expect([1]).toStrictEqual([2])"},
	{`expect\((?s:.*)\.toMatchObject\(`, "expect({ a: 1 }).toMatchObject({ a: 2 })"},
	{`expect\((?s:.*)\.toContain\(`, "expect([1]).toContain(2)"},
	{`expect\((?s:.*)\.toBeTruthy\(`, "expect(0).toBeTruthy()"},
	{`expect\((?s:.*)\.toThrow(Error)?\(`, "expect(() => 1).toThrow()"},
})
