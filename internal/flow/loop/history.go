package loop

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"

	"github.com/lapwing/lapwing/internal/connect/codehost"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate/verdict"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
)

// A History is what a loop has done so far, as read from its journal.
type History struct {
	// Laps is indexed by number. Lap 0 holds only the snapshot and the verdict
	// from before any work, and the last may be unfinished.
	Laps   []Lap
	Latest string  // the last snapshot taken
	Gate   Verdict // the last verdict given
	// Base and Reference are as in Trees. Head is the last commit that no agent made.
	Base, Reference, Head string
	Pins                  protect.Pins
	// InLap is set from a lap's first snapshot to its second, and Unchecked while
	// an agent has been at work since the protected files were last checked.
	InLap, Unchecked bool
	PullRequest      string // its address

	// committedOn is the parent of the loop's own commit.
	committedOn string
	// branch is the snapshot of the run's branch after the last task landed, until a verdict is given on a later one.
	branch     *workspace.Snapshot
	justLanded bool
	// fixes has the child runs that were to fix a pull request's checks.
	fixes []string
	// landed has the runs whose work the merge queue has put on the branch.
	landed []string
	// shelved has those whose work has been taken out of the workspace while they wait, and is not back.
	// With each is the snapshot that has it.
	shelved map[string]string
	// ended has its child runs, in the order that they ended.
	ended []string
	// noted is the evidence that no single verdict holds.
	noted verdict.Evidence
	// persons is what a rewind keeps.
	persons personsChanges
}

// Read builds the history of a run from its records.
func Read(records iter.Seq2[engine.Record, error]) (History, error) {
	var a History
	for r, err := range records {
		if err != nil {
			return a, err
		}
		if err := a.Add(r); err != nil {
			return a, err
		}
	}
	return a, nil
}

// AllWork returns the snapshots between which all of the run's work lies, and a warning if
// some is missing from them. shelved is the answer of ShelvedWork.
func (a History) AllWork(shelved string) (from, to, warning string) {
	if shelved == "" && len(a.Laps) > 0 && a.Laps[len(a.Laps)-1].End.ID == "" {
		warning = "The last lap has no snapshot yet; its work is in the workspace, but not in this diff."
	}
	return a.Base, cmp.Or(shelved, a.Latest), warning
}

// Add takes in the run's next record.
func (a *History) Add(r engine.Record) error {
	if err := a.addPersonsChanges(r); err != nil {
		return err
	}
	if r.Kind == engine.KindRemark && r.Call == Recheck {
		a.Unchecked = false
	}
	if r.Kind == engine.KindReceipt && r.Tool == codehost.ToolOpen && r.Error == "" { // it may be a closing call
		return decode(r, func(pull codehost.PullRequest) { a.PullRequest = pull.URL })
	}
	n, step, ok := Step(r.Call)
	if !ok || r.Error != "" {
		return nil
	}
	if r.Kind == engine.KindIntent && r.Tool == toolRestore {
		var args RestoreArgs
		err := json.Unmarshal(r.Payload, &args)
		if step != StepPutBack && step != StepCarry {
			a.Latest = args.To
		}
		if step == StepShelve {
			a.addShelved(args)
		}
		a.noted.PutBack = a.noted.PutBack.With(args.Tests...)
		return err
	}
	if r.Kind == engine.KindIntent && step == StepFix {
		a.fixes = append(a.fixes, r.Child)
	}
	if r.Kind != engine.KindReceipt {
		a.Unchecked = a.Unchecked || step == StepAgent
		return nil
	}
	for len(a.Laps) <= n {
		a.Laps = append(a.Laps, Lap{N: len(a.Laps)})
	}
	return a.addReceipt(&a.Laps[n], step, r)
}

func (a *History) addReceipt(lap *Lap, step string, r engine.Record) error {
	if response := Response(step); response == Reflect || response == Replan {
		lap.Response = response
	}
	switch r.Tool {
	case toolSnapshot:
		return decode(r, func(s Snapshot) { a.addSnapshot(lap, step, s) })
	case toolRestore:
		return decode(r, func(restored Restored) { a.addRestore(lap, step, restored) })
	case toolPin:
		return decode(r, func(f PinResult) {
			a.Pins = f.Pins
			a.Reference = cmp.Or(f.Reference.ID, a.Base)
			a.Head = f.Head
		})
	case toolRepin:
		if step == StepFreeze {
			a.Reference = a.Latest
			// Later verdicts start from the acceptance tests, and so do not list them.
			a.noted.TestsAdded = a.Gate.Judgement.Evidence.TestsAdded
		}
		return decode(r, func(pins protect.Pins) { a.Pins = pins })
	case toolGuard:
		return decode(r, func(g Enforcement) { a.addEnforcement(lap, step, g) })
	case toolGate:
		return decode(r, func(v Verdict) { a.addVerdict(lap, step, v) })
	case toolCommit:
		commit := CommitOf(r)
		a.noted.Commit = commit.Name
		if len(commit.LeftOut) > 0 {
			a.noted.NotChecked = a.noted.NotChecked.With("that the commit works without " + describeLeftOut(commit))
		}
		a.committedOn = a.Head
	case engine.ToolNote:
		if step == StepApproved {
			return decode(r, a.addApproval)
		}
		if step == StepEnded {
			return decode(r, a.addTaskEnding)
		}
	case toolUnshelve:
		return decode(r, a.addUnshelved)
	case engine.ToolChild:
		if err := decode(r, func(child engine.Ended) { a.ended = append(a.ended, child.ID) }); err != nil {
			return err
		}
		return a.addWork(lap, step, r)
	case toolAgent:
		return a.addWork(lap, step, r)
	}
	return nil
}

// decode gives use a receipt's result.
func decode[T any](r engine.Record, use func(T)) error {
	var result T
	if len(r.Payload) > 0 {
		if err := json.Unmarshal(r.Payload, &result); err != nil {
			return err
		}
	}
	use(result)
	return nil
}

func (a *History) addSnapshot(lap *Lap, step string, s Snapshot) {
	if s.Switched {
		return
	}
	a.Latest = s.ID
	if a.justLanded {
		a.branch, a.justLanded = &s.Snapshot, false
	}
	a.noted.Damage = a.noted.Damage.With(s.Damage...)
	switch {
	case step == StepStart:
		lap.Start, a.InLap = s, lap.N > 0
	case step == StepSnapshot && lap.N == 0:
		lap.End, a.Base = s, s.ID
	case step == StepSnapshot:
		lap.End, a.InLap = s, false
	}
	if j := s.Joined; j != nil {
		a.Base = j.Trees.Base.ID
		a.Reference = j.Trees.Reference.ID
		a.Pins = j.Pins
		a.Head = cmp.Or(j.Head, a.Head)
		if step == StepSnapshot {
			lap.Start.Snapshot = j.Trees.Start
		}
	}
}

func (a *History) addTaskEnding(ending TaskEnding) {
	if ending.Landed {
		a.landed = append(a.landed, ending.Run)
		a.noted.Commit = cmp.Or(ending.Commit, a.noted.Commit)
		a.justLanded = ending.Commit != ""
	}
}

func (a *History) addShelved(args RestoreArgs) {
	if a.shelved == nil {
		a.shelved = map[string]string{}
	}
	a.shelved[args.Task] = args.From
}

func (a *History) addUnshelved(u Unshelved) {
	if u.Conflict == "" {
		delete(a.shelved, u.Run)
	}
}

func (a *History) addRestore(lap *Lap, step string, r Restored) {
	a.Latest = cmp.Or(r.Left.ID, a.Latest)
	if step == StepPutBack {
		lap.PutBack = r.Left.Changed
		a.noted.PutBack = a.noted.PutBack.With(r.Left.Changed...)
	}
}

func (a *History) addEnforcement(lap *Lap, step string, g Enforcement) {
	a.Unchecked = false
	if !g.changedAnything() {
		return
	}
	a.Latest = g.Left.ID
	a.noted.PutBack = a.noted.PutBack.With(g.paths()...)
	if step == StepGuard {
		lap.End, lap.Enforcement = g.Left, g
	}
}

func (a *History) addVerdict(lap *Lap, step string, v Verdict) {
	a.noted.NotChecked = a.noted.NotChecked.With(v.Skips...)
	v.Baseline = nil // it is large, and is the flow's alone
	if step == StepBase {
		return
	}
	a.Gate, a.branch = v, nil
	if step == StepGate || step == StepAdmit {
		lap.Gate = v
	}
}

func (a *History) addApproval(findings []verdict.Finding) {
	inPlace := verdict.Paths(findings, verdict.Kind.IsPutBack)
	a.noted.PutBack = slices.DeleteFunc(a.noted.PutBack, func(file string) bool { return slices.Contains(inPlace, file) })
	for _, f := range findings {
		a.noted.Approved = a.noted.Approved.With(f.String())
	}
}

func (a *History) addWork(lap *Lap, step string, r engine.Record) error {
	if step == StepTask || step == StepFix {
		return nil
	}
	work, err := WorkOf(r)
	lap.Used = lap.Used.Plus(r.Usage)
	if step == StepAgent {
		lap.Work, a.Unchecked = work, !work.Enforced
	}
	if step == StepReview {
		lap.Reviewed, _ = work.Verdict()
	}
	if work.Undone != nil {
		a.noted.PutBack = a.noted.PutBack.With(work.Undone.paths()...)
	}
	return err
}

// CommitOf reads the receipt of a commit. The first version of the flow recorded only its name.
func CommitOf(r engine.Record) (c Commit) {
	if json.Unmarshal(r.Payload, &c.Name) != nil {
		_ = json.Unmarshal(r.Payload, &c) // the chain has vouched for it
	}
	return c
}
