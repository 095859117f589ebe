package loop

import (
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// A Lap is one turn of the loop.
type Lap struct {
	N           int
	Response    Response // to a stall before it
	Start, End  Snapshot // End is with frozen files put back
	Work        Work
	Enforcement Enforcement
	Gate        Verdict
	PutBack     []string // the first few test files that the verdict put back
	Reviewed    bool     // a reviewer found it sound
	Used        engine.Usage
}

// lap is: snapshot, prompt, agent, snapshot, restore frozen files, verdict. The
// agent's call ends every process that it started, and a lap that was
// interrupted goes on from the second snapshot.
func (l *loop) lap() (lap Lap, err error) {
	lap = Lap{N: l.n, Response: l.response}
	if err := l.beginLap(); err != nil {
		return lap, err
	}
	if lap.Work, lap.Used, err = l.work(); err != nil {
		return lap, err
	}
	return l.endLap(lap)
}

// beginLap takes in whatever a person did since the last lap, and puts the workspace
// as the agent is to find it.
func (l *loop) beginLap() error {
	if err := l.snapshot(StepStart, snapshotArgs{By: byPerson, BeginsLap: true}, l.budgetForLap()); err != nil {
		return err
	}
	if err := l.respond(); err != nil {
		return err
	}
	l.trees.Start = l.latest.Snapshot
	return nil
}

// endLap judges what the agent has left.
func (l *loop) endLap(lap Lap) (Lap, error) {
	args := snapshotArgs{By: byAgent, Enforced: lap.Work.Enforced, HadEffects: lap.Used[engine.Effects] > 0}
	if err := l.snapshot(StepSnapshot, args, engine.Usage{}); err != nil {
		return lap, err
	}
	if l.latest.Effects != nil {
		l.effects = *l.latest.Effects
	}
	undoneInLap := lap.Work.Undone != nil && lap.Work.Ending != Interrupted
	enforcement, err := l.enforce(undoneInLap)
	if err != nil {
		return lap, err
	}
	lap.Start = Snapshot{Snapshot: l.trees.Start}
	lap.End = l.latest
	lap.Enforcement = enforcement
	switch {
	case !l.worthJudging(lap):
	case l.acceptance.pending:
		err = l.judgeAcceptance()
	default:
		err = l.judgeLap(enforcement)
	}
	lap.Gate = l.gate
	l.laps = append(l.laps[max(len(l.laps)-historyLaps+1, 0):], lap)
	return lap, err
}

// worthJudging spares a slow gate when the agent never got started.
func (l *loop) worthJudging(lap Lap) bool {
	const atOnceMillis, slowGateMillis = 1000, 2000
	neverBegan := lap.Work.Fatal || lap.Work.Millis < atOnceMillis && l.slowest > slowGateMillis
	return !lap.crashed() || !neverBegan || lap.End.Tree != lap.Start.Tree
}

// budgetForLap is the least budget with which a lap is worth beginning: enough to
// call the agent, and then to judge what it did.
func (l *loop) budgetForLap() engine.Usage {
	const spareMillis = 5000
	least := engine.Usage{engine.Laps: 1, engine.Steps: 2, engine.Time: verdict.MaxTrials*l.slowest + spareMillis, engine.Tokens: 1, engine.Cost: 1}
	if len(l.laps) == 0 {
		return least
	}
	return least.AtLeast(l.laps[len(l.laps)-1].Work.Need) // or it would be refused again
}

func (l *loop) work() (Work, engine.Usage, error) {
	work, used, err := l.callInTurn(StepAgent, l.spec.Agent, func(who spec.Agent) Job {
		brief := l.brief()
		brief.task = l.steered(brief.task, who, StepAgent)
		job := Job{Prompt: l.prompt(brief), brief: brief, Notes: l.notes, Estimate: l.costliest}
		if l.spec.Hosted {
			job.GateSummary = text.OneLine(l.gate.String(), 300)
		}
		return job
	})
	l.findingLog.Tell(l.findings)
	l.notes = work.Notes
	l.undone = nil
	l.findings = nil
	l.response = ""
	if work.Undone != nil {
		l.undone = append(l.undone, *work.Undone)
	}
	for _, d := range engine.Dimensions {
		l.costliest[d] = max(l.costliest[d], used[d])
	}
	return work, used, err
}

// callAgent gives a job to the agent, or to the reviewer.
func (l *loop) callAgent(step string, job Job) (work Work, used engine.Usage, err error) {
	job.Lap = l.n
	job.Protection = l.pinned
	job.Decided = l.decided
	call := engine.Call{Name: l.name(step), Tool: toolAgent, Args: job}
	if !job.Review {
		call.Headroom = l.budgetForLap()
		call.Headroom[engine.Laps], call.Headroom[engine.Steps] = 0, 1
	}
	if !job.Review && job.Choice.Turn == 0 { // a lap counts once, however many agents it takes
		call.Reserve = engine.Usage{engine.Laps: 1}
	}
	if who := l.spec.agentFor(job); who.Name == spec.Builtin {
		return l.callBuiltin(call, who, job)
	}
	p := l.run.Start(call)
	if err := l.run.Await(p); err != nil {
		return work, p.Used(), err
	}
	err = p.Result(&work)
	return work, p.Used(), err
}

func (in Input) agentFor(job Job) spec.Agent {
	all := in.Agent.WithSubstitutes()
	if job.Review {
		all = in.Review.Agent.WithSubstitutes()
	}
	return all[job.Choice.Turn%len(all)]
}

// crashed reports whether the agent failed without getting to work: it exited
// with an error, and either changed nothing or was gone at once.
func (lap Lap) crashed() bool {
	w := lap.Work
	return w.Ending == Exited && w.Exit != 0 && w.Ask == "" && w.GiveUp == "" &&
		(lap.End.Tree == lap.Start.Tree || w.Millis < time.Second.Milliseconds())
}

// completed reports whether the agent worked until it considered itself done.
func (lap Lap) completed() bool {
	w := lap.Work
	return w.Ending == Exited && w.Ask == "" && w.GiveUp == "" && (w.Exit == 0 || lap.End.Tree != lap.Start.Tree && !lap.crashed())
}
