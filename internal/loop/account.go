package loop

import (
	"encoding/json"
	"iter"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
)

// An Account is a loop's story as its receipts tell it, for people to read.
type Account struct {
	// Laps is indexed by number. Lap 0 holds only the snapshot and the verdict
	// from before any work, and the last may be unfinished.
	Laps   []Lap
	Latest string      // the last snapshot taken
	Gate   gate.Result // the last verdict given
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
	if !ok || r.Kind != engine.KindReceipt || r.Error != "" {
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
	case toolGate:
		a.Gate = gate.Result{}
		err := json.Unmarshal(r.Payload, &a.Gate)
		if step == StepGate {
			lap.Gate = a.Gate
		}
		return err
	case toolAgent:
		lap.Used = r.Usage
		return json.Unmarshal(r.Payload, &lap.Work)
	}
	if response := Response(step); response == Reflect || response == Replan {
		lap.Response = response
	}
	return nil
}
