package census

import (
	"fmt"
	"slices"

	"github.com/lapwing/lapwing/internal/text"
)

// Add adds the tests of one record or report.
func (c *Collector) Add(tests Set) {
	cleaned := Set{} // two names may become one, and neither is a retry of the other
	for id, e := range tests {
		e.Reason = c.clean(e.Reason)
		cleaned.Add(c.cleanID(id), e)
	}
	for id, e := range cleaned {
		was := c.tests[id].Outcome
		if c.command.retries && was.ran() && e.Outcome.ran() { // a pass on either try stands
			c.tests[id] = Entry{Outcome: min(was, e.Outcome), File: e.File}
			continue
		}
		c.tests.Add(id, e)
	}
}

// MarkUnreached notes a place whose tests did not get to run; see Tally.Unreached.
func (c *Collector) MarkUnreached(place string, outcome Outcome) {
	place = c.clean(place)
	if outcome.outranks(c.unreached[place]) {
		c.unreached[place] = outcome
	}
}

// clean strikes secrets out of a name, and bounds it.
func (c *Collector) clean(name string) string {
	return text.OneLine(c.Plan.Secrets.Strike(name), nameBytes)
}

// cleanID leaves a test some name, since an ID with none stands for its whole suite.
func (c *Collector) cleanID(id ID) ID {
	name := c.clean(id.Name)
	if name == "" && id.Name != "" {
		name = "(blank)"
	}
	return ID{c.clean(id.Suite), name, c.clean(id.Case)}
}

// AddFlaw notes that the census is incomplete. The first reason stands.
func (c *Collector) AddFlaw(format string, args ...any) {
	c.flaws = append(c.flaws, flaw{why: c.clean(fmt.Sprintf(format, args...))})
}

// AddBuildFlaw is AddFlaw for something that does not build or load.
func (c *Collector) AddBuildFlaw(format string, args ...any) {
	c.flaws = append(c.flaws, flaw{why: c.clean(fmt.Sprintf(format, args...)), unbuilt: true})
}

// StoppedEarly notes that a runner did not reach its end, so any test may be unrun.
func (c *Collector) StoppedEarly(runner string) {
	c.AddFlaw("%s stopped early", runner)
	c.MarkUnreached(Everywhere, Unrun)
}

// Has reports whether a test has been added.
func (c *Collector) Has(id ID) bool {
	_, ok := c.tests[id]
	return ok
}

// MarkReported notes that a runner ran. Reading one of its records does so too.
func (c *Collector) MarkReported(runner string) { c.reported[runner] = true }

// Reported says whether a runner is known to have run.
func (c *Collector) Reported(runner string) bool { return c.reported[runner] }

// ReportedAtBase says whether a runner ran at the baseline.
func (c *Collector) ReportedAtBase(runner string) bool {
	return c.Plan.Base != nil && slices.Contains(c.Plan.Base.Runners, runner)
}
