package loop

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
)

// A Lap is one turn of the loop.
type Lap struct {
	N          int
	Response   Response // to a stall before it
	Start, End Snapshot
	Work       Work
	Gate       gate.Result
	Used       engine.Usage
}

// lap is: snapshot, prompt, agent, snapshot, gate. The agent's call ends every
// process that it started, and a lap that was interrupted goes on from the
// second snapshot.
func (l *loop) lap() (lap Lap, err error) {
	lap = Lap{N: l.n, Response: l.response}
	// The first snapshot keeps whatever a person did while the run was parked.
	if _, err = l.snapshot(StepStart, l.roomForLap()); err != nil {
		return lap, err
	}
	if err = l.respond(); err != nil {
		return lap, err
	}
	lap.Start = l.latest
	if lap.Work, lap.Used, err = l.runAgent(); err != nil {
		return lap, err
	}
	if lap.End, err = l.snapshot(StepSnapshot, engine.Usage{}); err != nil {
		return lap, err
	}
	if err = l.runGate(StepGate); err != nil {
		return lap, err
	}
	lap.Gate = l.gate
	l.laps = append(l.laps[max(len(l.laps)-historyLaps+1, 0):], lap)
	return lap, nil
}

// roomForLap is the least budget with which a lap is worth beginning: enough to
// call the agent, and then to judge what it did.
func (l *loop) roomForLap() engine.Usage {
	return engine.Usage{engine.Laps: 1, engine.Steps: 2, engine.Time: 2*l.slowest + 5000, engine.Tokens: 1, engine.Cost: 1}
}

func (l *loop) runAgent() (work Work, used engine.Usage, err error) {
	headroom := l.roomForLap()
	headroom[engine.Laps], headroom[engine.Steps] = 0, 1
	p := l.run.Start(engine.Call{
		Name: l.name(StepAgent), Tool: toolAgent, Reserve: engine.Usage{engine.Laps: 1}, Headroom: headroom,
		Args: Job{Lap: l.n, Prompt: l.prompt(), Notes: l.notes, Estimate: l.dearest},
	})
	if err = l.run.Await(p); err == nil {
		err = p.Result(&work)
	}
	used = p.Used()
	l.notes = work.Notes
	for _, d := range engine.Dimensions {
		l.dearest[d] = max(l.dearest[d], used[d])
	}
	return work, used, err
}

func (l *loop) snapshot(step string, headroom engine.Usage) (Snapshot, error) {
	s, err := engine.Do[Snapshot](l.run, engine.Call{
		Name: l.name(step), Tool: toolSnapshot, Args: snapshotArgs{l.latest.ID}, Free: true, Headroom: headroom,
	})
	l.latest = s
	return s, err
}

func (l *loop) runGate(step string) (err error) {
	l.gate, err = engine.Do[gate.Result](l.run, engine.Call{Name: l.name(step), Tool: toolGate, Args: gateArgs{l.n}})
	l.slowest = max(l.slowest, l.gate.Millis)
	return err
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

// The steps of a lap, which name its calls: "lap/3/agent".
const (
	StepStart    = "start"
	StepAgent    = "agent"
	StepSnapshot = "snapshot"
	StepGate     = "gate"
	StepAsk      = "ask"
	StepRestock  = "restock" // the snapshot after a person has stepped in
	StepRegate   = "regate"  // and the gate on it
)

func (l *loop) name(step string) string { return fmt.Sprintf("lap/%d/%s", l.n, step) }

// Step splits the name of one of the loop's calls.
func Step(call string) (lap int, step string, ok bool) {
	rest, ok := strings.CutPrefix(call, "lap/")
	number, step, _ := strings.Cut(rest, "/")
	lap, err := strconv.Atoi(number)
	return lap, step, ok && err == nil
}
