package loop

import (
	"fmt"

	"github.com/lapwing/lapwing/internal/engine"
)

// A Response is what the loop does when a lap goes nowhere. Each is a call of
// that name in the journal.
type Response string

const (
	Retry    Response = "retry"    // the agent crashed: pause, and go again
	Reflect  Response = "reflect"  // a first stall: show the agent its repetition
	Replan   Response = "replan"   // a second: go back to the best lap, and ask for another approach
	Escalate Response = "escalate" // a third: ask a person
)

var ladder = []Response{Reflect, Replan, Escalate}

// stallLaps is how many laps running must end on a tree seen before. As many
// again that end on new trees take the loop back to the foot of the ladder.
const stallLaps = 3

// progress judges from outside whether the work is moving.
type progress struct {
	seen    map[string]bool
	repeats int // laps running that ended on a tree seen before
	fresh   int // laps running that did not
	rung    int // of the ladder
	why     string
}

// observe takes in a lap, and returns the response if it completes a stall.
func (p *progress) observe(lap Lap) Response {
	p.seen[lap.Start.Tree] = true // files that the gate wrote are not the agent's progress
	if !p.seen[lap.End.Tree] {
		p.seen[lap.End.Tree], p.repeats = true, 0
		if p.fresh++; p.fresh >= stallLaps {
			p.rung = 0
		}
		return ""
	}
	if p.repeats, p.fresh = p.repeats+1, 0; p.repeats < stallLaps {
		return ""
	}
	p.why = fmt.Sprintf("%d laps running left the files as they had been before", stallLaps)
	p.repeats = 0
	p.rung++
	return ladder[p.rung-1]
}

// respond carries out the response to a stall. It comes at the start of the next
// lap, so that work is not put back unless the budget allows that lap.
func (l *loop) respond() (err error) {
	switch l.response {
	case Reflect:
		_, err = engine.Do[any](l.run, engine.Note(l.name(string(Reflect)), l.progress.why))
	case Replan:
		_, err = engine.Do[any](l.run, engine.Call{
			Name: l.name(string(Replan)), Tool: toolRestore, Free: true,
			Args: RestoreArgs{From: l.latest.ID, To: l.best.snapshot.ID, Lap: l.best.lap},
		})
		l.latest, l.gate = Snapshot{Snapshot: l.best.snapshot.Snapshot}, l.best.gate
	}
	return err
}
