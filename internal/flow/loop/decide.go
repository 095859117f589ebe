package loop

import (
	"fmt"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
)

// decide settles what comes between a lap that did not end the run and the next.
func (l *loop) decide(lap Lap) error {
	work := lap.Work
	if work.Fatal {
		return l.fail(engine.Outcome{Cause: engine.Error, Detail: "the agent cannot work: " + work.Errors})
	}
	if lap.crashed() {
		return l.retry(lap)
	}
	if work.Ending != Interrupted {
		l.crashes, l.worked = 0, true
	}
	asked, err := l.askAboutRules(lap.Work.Denied)
	switch {
	case err != nil:
		return err
	case work.GiveUp != "" && work.Ask == "" && !asked: // an answer may change its mind
		return l.fail(engine.Outcome{Cause: engine.Impossible, Detail: "the agent gave up, in its own words: " + work.GiveUp, Output: l.output(lap)})
	case len(work.Unmetered) > 0:
		return l.fail(engine.Outcome{Cause: engine.Error, Detail: unmetered(work.Unmetered) + ". " + l.howToMeter(work)})
	case work.Ask != "":
		_, err := l.consult(StepAsk, engine.Question, work.Ask)
		return err
	case work.Ending == Deserted:
		_, err := l.consult(string(Escalate), engine.Stalled, fmt.Sprintf("no session ended lap %d within its time; it may have been closed or left idle", l.n))
		return err
	case work.Ending == Interrupted, work.Ending == OutOfBudget, asked:
		return nil
	}
	better := l.withheld.isEmpty() && l.gate.Better(l.best.gate.Result)
	if better {
		l.best = checkpoint{l.n, l.gate}
		l.trees.Best = l.latest.Snapshot
	}
	l.response = l.progress.observe(lap, better)
	if l.response != Escalate {
		return nil
	}
	_, err = l.consult(string(Escalate), engine.Stalled, fmt.Sprintf(
		"no progress by lap %d: %s, even after reflecting and replanning. The gate is %s%s", l.n, l.progress.why, l.gate, l.stallHint()))
	return err
}

// fail ends the run, unless a person has repaired it since it ended here.
func (l *loop) fail(o engine.Outcome) error {
	if err := l.run.Fail(l.name("fail"), o); err != nil {
		return err
	}
	l.worked = false // it may be another agent now
	return l.rejudge()
}

// consult parks the run until a person answers. They may change the workspace too.
func (l *loop) consult(step string, kind engine.Cause, question string) (answer string, err error) {
	answer, err = engine.Do[string](l.run, engine.AskAbout(l.name(step), kind, question, l.workSoFar()))
	if err != nil {
		return "", err
	}
	if answer != "" {
		l.talks = append(l.talks, AnsweredQuestion{question, answer})
	}
	return answer, l.rejudge()
}

// The pauses after crashes in a row. An agent that has never worked is probably
// set up wrongly, and the user should hear soon. One that has is probably
// meeting an outage, which is worth sitting out.
var (
	shortPauses = []time.Duration{500 * time.Millisecond, time.Second}
	longPauses  = []time.Duration{2 * time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 3 * time.Minute, 5 * time.Minute, 10 * time.Minute}
)

// The exit codes of a shell that could not start a program.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
)

// retry answers a crash, whatever the agent said of it, with a pause.
func (l *loop) retry(lap Lap) error {
	work, pauses := lap.Work, longPauses
	if !l.worked {
		pauses = shortPauses
		if work.Exit == exitNotExecutable || work.Exit == exitNotFound || work.LastLap {
			pauses = nil
		}
	}
	l.crashes++
	if l.crashes > len(pauses) {
		detail := fmt.Sprintf("the agent failed %s in a row", text.Count(l.crashes, "time"))
		if l.crashes == 1 {
			detail = "the agent failed without doing any work"
		}
		return l.fail(engine.Outcome{Cause: engine.Error, Detail: detail + " (" + work.Trouble() + ")"})
	}
	pause := engine.Wait(l.name(string(Retry)), pauses[l.crashes-1])
	pause.Headroom = l.budgetForLap()
	_, err := engine.Do[any](l.run, pause)
	return err
}

func unmetered(budgets []engine.Dimension) string {
	names := make([]string, len(budgets))
	for i, d := range budgets {
		names[i] = d.String()
	}
	return unmeteredLead + strings.Join(names, " and ") + unmeteredEnd
}

const unmeteredLead, unmeteredEnd = "the agent reported no usage, so the budget on ", " cannot be enforced"

// UnmeteredLimits names the limits that failed a run because its agent reported no usage.
func UnmeteredLimits(o engine.Outcome) []string {
	rest, found := strings.CutPrefix(strings.TrimPrefix(o.Detail, "in review, "), unmeteredLead)
	if !found {
		return nil
	}
	names, _, _ := strings.Cut(rest, unmeteredEnd)
	return strings.Split(names, " and ")
}

func (l *loop) howToMeter(work Work) string {
	how := `Have it write {"tokens": N, "cost_usd": X} to $LAPWING_REPORT, or lift the budget with`
	if l.spec.Hosted {
		how = "The session's transcript gave no count, or its model has no known price. Lift the budget with"
	}
	for _, d := range work.Unmetered {
		how += fmt.Sprintf(" --max-%s none", d)
	}
	if work.BadReport != "" {
		how += ". Its report was unreadable: " + work.BadReport
	}
	return how
}
