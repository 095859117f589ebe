package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/text"
)

// editsShown bounds the diff in a request.
const editsShown = 12 << 10

// Withheld are the changes of one lap that were put back, and stay so unless a person approves them.
type Withheld struct {
	Snapshot string            `json:"snapshot"` // that has them
	Findings []verdict.Finding `json:"findings"`
}

func (w Withheld) isEmpty() bool { return len(w.Findings) == 0 }

// judgeLap gives the verdict on a lap, after its frozen files are put back.
func (l *loop) judgeLap(g Enforcement) error {
	args := gateArgs{Tree: l.latest.ID}
	l.withheld = Withheld{g.Found, g.findings()}
	switch {
	case g.Stuck():
		args.Stuck = g.Explain()
	case l.findingLog.WouldAsk(l.withheld.Findings):
		// A person is about to be asked, and should hear at once of all that the change brings.
		args.Tree = g.Found
	case !l.withheld.isEmpty():
		args.WholeOnly = true
	}
	return l.judge(StepGate, args)
}

// judge gives the verdict on a tree, and puts back the tests that it finds weakened.
func (l *loop) judge(step string, args gateArgs) error {
	if err := l.runGate(step, args); err != nil || l.n == 0 {
		return err
	}
	l.leaveSharedInPlace()
	weakened := l.findingLog.Open(l.gate.Judgement.Findings, verdict.Weakened)
	if len(weakened) == 0 {
		return nil
	}
	if l.withheld.isEmpty() {
		l.withheld.Snapshot = args.Tree
	}
	l.withheld.Findings = append(l.withheld.Findings, weakened...)
	if err := l.takeInUserChanges(); err != nil {
		return err
	}
	putBack := RestoreArgs{To: l.trees.Reference.ID, Tests: verdict.Paths(weakened, nil), Pins: l.pinned.Pins}
	if l.spec.Assignment != nil {
		putBack.Base = l.trees.Base.ID
	}
	return l.restore(StepPutBack, putBack)
}

// next says what follows from the latest verdict.
func (l *loop) next() (verdict.Step, []verdict.Finding) {
	j := l.gate.Judgement
	inPlace := slices.DeleteFunc(slices.Clone(j.Findings), func(f verdict.Finding) bool { return f.Kind.IsPutBack() })
	j.Findings = slices.Concat(l.withheld.Findings, inPlace)
	// If a person has fixed what was red, the agent has nothing left to show.
	return l.findingLog.Next(l.gate.Green && l.gate.Baseline == nil, j, l.spec.WorkFirst || l.fixedByPerson())
}

func (l *loop) fixedByPerson() bool { return !l.beganGreen && l.baseline.Green }

// passes reports whether the latest verdict lets the run succeed.
func (l *loop) passes() bool {
	step, _ := l.next()
	return step == verdict.Verified || step == verdict.NoRegression
}

// finished reports whether the latest verdict is on finished work. A gate that was
// green before the lap says nothing of an agent that never got to the end.
func (l *loop) finished(lap Lap) bool {
	return !lap.Work.Unhooked && (!l.beganGreen && l.objection == "" || lap.completed())
}

// actOnVerdict takes a lap from its verdict to the run's success, or else to the next lap.
// A person's decision or edit can lead to a new verdict, which it then acts on in turn.
func (l *loop) actOnVerdict(lap Lap) (engine.Outcome, error) {
	if l.acceptance.pending {
		return engine.Outcome{}, l.actOnAcceptance(lap)
	}
	var ending commitProgress
	for decided := false; ; {
		step, findings := l.next()
		l.findings = findings
		verdicts := l.verdicts
		var err error
		switch {
		case step == verdict.NeedsApproval && l.mayAsk(lap):
			var approved bool
			if approved, err = l.askApproval(findings); approved {
				continue
			}
			return engine.Outcome{}, err
		case l.passes() && l.finished(lap):
			var outcome engine.Outcome
			if outcome, err = l.reviewAndCommit(lap, &ending); outcome.State != "" {
				return outcome, err
			}
			if err == nil && l.passes() && !ending.reviewed { // the reviewer has sent it back
				return engine.Outcome{}, nil
			}
		case decided && l.gate.Green && l.gate.Judgement.Empty && l.fixedByPerson():
			return l.successOutcome(engine.AlreadyGreen, "a person's changes made the gate green, and no work was needed", lap)
		case !decided:
			decided = true
			err = l.decide(lap)
		}
		if err != nil || l.verdicts == verdicts {
			return engine.Outcome{}, err
		}
	}
}

// mayAsk reports whether a lap's findings are ready for a person. If the agent has
// something to say itself, or was cut off, that comes first.
func (l *loop) mayAsk(lap Lap) bool {
	work := lap.Work
	return work.Ask == "" && work.GiveUp == "" && !work.Fatal && !lap.crashed() && work.Ending != Interrupted && l.finished(lap)
}

// askApproval puts a lap's findings to a person, as one request. Their no is passed on to the agent.
func (l *loop) askApproval(findings []verdict.Finding) (approved bool, err error) {
	asked, judged := l.latest, l.gate.Judgement.Evidence.Tree
	request, subject, err := l.request(findings)
	if err != nil {
		return false, err
	}
	ask := engine.AskAbout(l.name(StepAskVerdict), engine.Approval, request, subject)
	ask.Final = true
	_, err = engine.Do[string](l.run, ask)
	question := "May this stand?\n" + verdict.List(findings)
	if engine.FailureCode(err) == engine.CodeDenied {
		l.findingLog.Decide(findings, false)
		l.talks = append(l.talks, AnsweredQuestion{question, "No: " + err.Error()})
		if l.withheld.isEmpty() {
			return false, nil
		}
		return false, l.rejudge() // the latest verdict was on files that are no longer there
	} else if err != nil {
		return false, err
	}
	l.findingLog.Decide(findings, true)
	l.talks = append(l.talks, AnsweredQuestion{question, "Yes. That change is in place."})
	l.spared = append(l.spared, verdict.Paths(findings, nil)...)
	if _, err := engine.Do[any](l.run, engine.Note(l.name(StepApproved), findings)); err != nil {
		return false, err
	}

	frozen := verdict.Paths(findings, func(k verdict.Kind) bool { return k == verdict.Frozen })
	if err := l.takeInUserChanges(frozen...); err != nil {
		return false, err
	}
	if !l.withheld.isEmpty() {
		args := repinArgs{Paths: verdict.Paths(l.withheld.Findings, nil), Wanted: l.withheld.Snapshot, Asked: asked.ID}
		if err := l.repin(StepRepin, args); err != nil {
			return false, err
		}
		l.withheld = Withheld{}
		l.undone = nil
		if err := l.snapshot(StepRefresh, snapshotArgs{By: byLoop}, engine.Usage{}); err != nil {
			return false, err
		}
	}
	if l.latest.Tree == judged && len(frozen) == 0 && l.gate.Green {
		return true, nil
	}
	return true, l.rejudge()
}

// request words an approval, and shows the edits that it is about.
func (l *loop) request(findings []verdict.Finding) (string, engine.Subject, error) {
	snapshot := l.latest.ID
	consequence := "The work is in place. Approving accepts it; rejecting sends it back to the agent."
	switch {
	case findings[0].Kind == verdict.Unproven:
		subject := l.workSoFar()
		subject.Summary = "the gate is green, but no test fails without the change, and the agent has added none that does.\n" +
			"Approving ends the run as no_regression."
		if causes := findings[0].What; len(causes) > 0 {
			subject.Summary = text.Sections(subject.Summary, "A likely cause: "+strings.Join(causes, "; ")+".")
		}
		return fmt.Sprintf("%s See the change with `lapwing diff %s`.", subject.Summary, l.run.ID()), subject, nil
	case !l.withheld.isEmpty():
		snapshot = l.withheld.Snapshot
		paths := verdict.Paths(l.withheld.Findings, nil)
		consequence = "The agent keeps changing " + text.Some(paths, len(paths), 20) + ", which has been put back. " +
			"Approving puts its version in place, or keeps yours if you have edited the file since."
	}
	args := diffArgs{span{l.trees.Reference.ID, snapshot}, verdict.Paths(findings, nil)}
	var edits string
	if len(args.Paths) > 0 {
		var err error
		if edits, err = engine.Do[string](l.run, engine.Call{Name: l.name(StepDiff), Tool: toolDiff, Args: args, Free: true}); err != nil {
			return "", engine.Subject{}, err
		}
	}
	subject := engine.Subject{From: args.From, To: args.To, Paths: args.Paths, Summary: text.Sections(verdict.List(findings), consequence)}
	return text.Sections(
		"the work needs approval: "+verdict.Summary(findings)+"\n"+verdict.List(findings),
		strings.TrimSpace(text.Head(edits, editsShown)),
		fmt.Sprintf("%s\nSee the whole change with `lapwing diff %s %.12s`.", consequence, l.run.ID(), snapshot),
	), subject, nil
}

// workSoFar is the subject of a request that is about no file in particular.
func (l *loop) workSoFar() engine.Subject {
	return engine.Subject{From: l.trees.Base.ID, To: l.latest.ID}
}

// A commitProgress records how far one lap's work has got through review and commit.
type commitProgress struct {
	reviewed     bool
	hookRewrites int // how often a commit hook has changed it
}

// reviewAndCommit sends work that has passed the gate to the reviewer, and then commits it.
// The outcome is zero if the reviewer objects, or if the commit is not made.
func (l *loop) reviewAndCommit(lap Lap, e *commitProgress) (_ engine.Outcome, err error) {
	if !e.reviewed {
		if e.reviewed, err = l.review(lap); !e.reviewed || err != nil {
			return engine.Outcome{}, err
		}
	}
	cause := engine.Verified
	detail := fmt.Sprintf("the gate passed on lap %d", l.n)
	if step, _ := l.next(); step == verdict.NoRegression {
		cause, detail = engine.NoRegression, detail+", though no test shows the change"
	}
	if len(lap.Work.Unmetered) > 0 {
		detail += "; " + unmetered(lap.Work.Unmetered)
	}
	if l.spec.Commit {
		name, done, err := l.commit(e)
		if !done || err != nil {
			return engine.Outcome{}, err
		}
		// A person may have committed the work themselves, while they were being asked about it.
		if tip := cmp.Or(name, l.head); tip != l.firstHead && (l.spec.isAlone() || l.spec.PullRequest) {
			l.committed = tip
		}
		if name != "" {
			detail += fmt.Sprintf("; committed as %.12s", name)
		}
	}
	l.spared = append(l.spared, l.gate.Judgement.Spared...)
	return l.successOutcome(cause, detail, lap)
}
