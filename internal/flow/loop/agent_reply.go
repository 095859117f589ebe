package loop

import (
	"cmp"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

// replyFor adds what the agent left in its report folder, and works out what to charge and what comes next.
func (x *executor) replyFor(a engine.Attempt, job Job, s agentResult) (engine.Reply, error) {
	x.addReport(a, job, &s)
	s.strikeKeys()
	used := s.charge(job.Estimate, a.Enforced)
	if err := s.retry(a, job); err != nil {
		return engine.Reply{Usage: used}, err
	}
	if job.Choice.HasNext && s.couldNotWork() {
		return engine.Reply{Value: unavailable(s.Work, s.limit), Usage: used}, nil
	}
	return engine.Reply{Value: s.Work, Usage: used}, nil
}

// strikeKeys takes out of an agent's words what only its shape shows to be a secret. They go on to webhooks and pull requests.
func (w *Work) strikeKeys() {
	for _, words := range []*string{&w.Words, &w.Errors, &w.Notes, &w.GiveUp, &w.Ask} {
		*words = text.StrikeKeys(*words)
	}
}

// addReport adds to s what the agent wrote in its report folder.
func (x *executor) addReport(a engine.Attempt, job Job, s *agentResult) {
	dir := x.reportDir(a)
	report, err := dir.report()
	if err != nil {
		s.BadReport = text.OneLine(err.Error(), 200)
	}
	s.GiveUp = cmp.Or(s.GiveUp, x.Secrets.Clean(report.giveUp))
	s.Ask = cmp.Or(s.Ask, x.Secrets.Clean(report.ask))
	s.Notes = x.Secrets.Clean(dir.notes(job.Notes))
	s.LastLap = a.Left[engine.Laps] == 0

	// A CLI's model can write the report, and must not talk down the gateway's count or the CLI's own.
	if s.used != nil {
		return
	}
	s.used = report.used
	if report.retryAfter > 0 && s.Ending == Exited {
		s.limit = usageLimit(s.Trouble(), report.retryAfter)
	}
}

// charge returns the attempt's tokens and cost. It marks the work where one is an estimate,
// or is unknown although the user set a budget for it.
func (s *agentResult) charge(estimate engine.Usage, enforced []engine.Dimension) (used engine.Usage) {
	usedGateway := s.metered != engine.Usage{} || s.over != nil
	cutOff := s.Ending != Exited || s.Exit != 0
	for _, d := range []engine.Dimension{engine.Tokens, engine.Cost} {
		amount, reported := s.used[d]
		switch {
		case reported || usedGateway: // a report may add to what the gateway saw, and never take from it
			used[d] = max(amount, s.metered[d])
		case s.limit != nil || s.Fatal: // its provider turned it away, which is free
		case cutOff && estimate[d] > 0:
			used[d] = estimate[d]
			s.Estimated = true
		case s.Ending != Interrupted && slices.Contains(enforced, d):
			s.Unmetered = append(s.Unmetered, d)
		}
	}
	return used
}

// couldNotWork reports whether the agent stopped at a usage limit or in an outage.
func (s *agentResult) couldNotWork() bool {
	return (s.limit != nil || s.down) && s.Ending == Exited && !s.Fatal
}

// retry returns the error with which the engine gives the same agent the job again later, or nil if it is not to.
func (s *agentResult) retry(a engine.Attempt, job Job) error {
	if job.Choice.HasNext && s.couldNotWork() {
		return nil
	}
	if s.Undone != nil || s.Unhooked { // only a result is journaled, and the lap's end must know of these
		return nil
	}
	if s.limit != nil {
		return job.Choice.shorten(s.limit)
	}
	if job.Choice.OthersLimited && s.couldNotWork() {
		return &engine.Retry{Message: "the agent's model is down, and another agent met a usage limit", After: job.Choice.outageWait(a.Number), Park: true}
	}
	if job.Review && s.Ending == OutOfBudget { // half a review is none, so it is made again once it can be
		return s.over
	}
	return nil
}
