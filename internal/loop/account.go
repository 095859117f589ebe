package loop

import (
	"encoding/json"
	"iter"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/protect"
)

// An Account is a loop's story as its receipts tell it, for people to read.
type Account struct {
	// Laps is indexed by number. Lap 0 holds only the snapshot and the verdict
	// from before any work, and the last may be unfinished.
	Laps   []Lap
	Latest string  // the last snapshot taken
	Gate   Verdict // the last verdict given
	// Unchecked is set while an agent has been at work since the protected files were last checked.
	Unchecked bool
	Pins      protect.Pins
}

// Read builds the account of a run from its records.
func Read(records iter.Seq2[engine.Record, error]) (Account, error) {
	var a Account
	for r, err := range records {
		if err == nil {
			err = a.Add(r)
		}
		if err != nil {
			return a, err
		}
	}
	return a, nil
}

// Add takes in the run's next record.
func (a *Account) Add(r engine.Record) error {
	n, step, ok := Step(r.Call)
	a.Unchecked = a.Unchecked && (r.Kind != engine.KindRemark || r.Call != Recheck)
	if !ok || r.Error != "" {
		return nil
	}
	if r.Kind == engine.KindIntent && r.Tool == toolRestore {
		var args RestoreArgs
		err := json.Unmarshal(r.Payload, &args)
		a.Latest = args.To
		return err
	}
	if r.Kind != engine.KindReceipt {
		a.Unchecked = a.Unchecked || step == StepAgent
		return nil
	}
	for len(a.Laps) <= n {
		a.Laps = append(a.Laps, Lap{N: len(a.Laps)})
	}
	lap := &a.Laps[n]
	switch r.Tool {
	case toolSnapshot:
		var s Snapshot
		err := json.Unmarshal(r.Payload, &s)
		switch a.Latest = s.ID; step {
		case StepStart:
			lap.Start = s
		case StepSnapshot:
			lap.End = s
		}
		return err
	case toolPin:
		var pinned Pinned
		err := json.Unmarshal(r.Payload, &pinned)
		a.Pins = pinned.Pins
		return err
	case toolRepin:
		a.Pins = protect.Pins{}
		return json.Unmarshal(r.Payload, &a.Pins)
	case toolGuard:
		var g Guard
		a.Unchecked = false
		err := json.Unmarshal(r.Payload, &g)
		if len(g.Violations) > 0 {
			if a.Latest = g.Left.ID; step == StepGuard {
				lap.End, lap.Guard = g.Left, g
			}
		}
		return err
	case toolGate:
		a.Gate = Verdict{}
		err := json.Unmarshal(r.Payload, &a.Gate)
		if step == StepGate {
			lap.Gate = a.Gate
		}
		return err
	case toolAgent, engine.ToolChild:
		if step == StepTask {
			return nil
		}
		work, err := WorkOf(r)
		if lap.Used = lap.Used.Plus(r.Usage); step == StepAgent {
			lap.Work, a.Unchecked = work, !work.Guarded
		}
		return err
	}
	if response := Response(step); response == Reflect || response == Replan {
		lap.Response = response
	}
	return nil
}
