package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/text"
)

// namesKept is how many changed files a snapshot's receipt names.
const namesKept = 10

// A Snapshot is the workspace at one moment, and what changed since an earlier one.
type Snapshot struct {
	workspace.Snapshot
	Changes int      `json:"changes,omitempty"`
	Changed []string `json:"changed,omitempty"` // the first few
	Branch  string   `json:"branch,omitempty"`
	Head    string   `json:"head,omitempty"`
	// Switched says that HEAD has left the run's branch, so that nothing was made of the changes.
	Switched bool `json:"switched,omitempty"`
	// Joined is set if a person has changed anything.
	Joined *Joined `json:"joined,omitempty"`
	// Damage says what an agent destroyed that is no part of the work, and how to get that back.
	Damage []string `json:"damage,omitempty"`
	// Effects is set at the end of a lap that had some.
	Effects *Effects `json:"effects,omitempty"`
}

// Summary says what changed: "changed a.go, b.go and 3 more".
func (s Snapshot) Summary() string {
	if s.Changes == 0 {
		return "changed nothing"
	}
	return "changed " + text.OneLine(text.Some(s.Changed, s.Changes, 5), 400)
}

// An author is whose doing the changes since the last snapshot are.
type author string

const (
	byPerson author = "person" // no lap was open
	byAgent  author = "agent"  // but for those made while the lap was paused
	byLoop   author = "loop"   // or by a task, which has judged them
)

type snapshotArgs struct {
	By author `json:"by"`
	// First says that the run has yet to look at what earlier ones left in the workspace.
	First     bool `json:"first,omitempty"`
	BeginsLap bool `json:"begins_lap,omitempty"`
	Enforced  bool `json:"guarded,omitempty"` // as in Work
	// HadEffects says that the lap which it ends made calls that cannot be undone.
	HadEffects bool `json:"had_effects,omitempty"`
	// Approving names frozen files that a person is deciding on. Their own edit of one is part of the work.
	Approving []string `json:"approving,omitempty"`

	// The rest is the loop's state.
	Since    string       `json:"since,omitempty"`
	Branch   string       `json:"branch,omitempty"`
	Trees    Trees        `json:"trees,omitzero"`
	Pins     protect.Pins `json:"pins,omitzero"`
	BeganRed bool         `json:"began_red,omitempty"`
}

// snapshot makes the workspace, as it is now, the latest. If that is on another
// branch, it waits for a person to switch back: those files are not the run's to judge.
func (l *loop) snapshot(step string, args snapshotArgs, headroom engine.Usage) error {
	args.Since, args.Branch = l.latest.ID, l.branch
	if args.By != byLoop {
		args.Trees = l.trees
		args.Pins = l.pinned.Pins
		args.BeganRed = !l.beganGreen
	}
	for {
		s, err := engine.Do[Snapshot](l.run, engine.Call{Name: l.name(step), Tool: toolSnapshot, Args: args, Free: true, Headroom: headroom})
		if err != nil {
			return err
		}
		if !s.Switched {
			l.latest, l.branch = s, s.Branch
			l.join(s.Joined)
			return nil
		}
		request := fmt.Sprintf("the run works on the branch %s, and HEAD is now %s. It has changed nothing there. Go back with `git switch %s`, and approve to go on.",
			l.branch, describeHead(s), text.ShellWord(l.branch))
		if _, err := engine.Do[string](l.run, engine.Ask(l.name(StepBranch), engine.Approval, request)); err != nil {
			return err
		}
	}
}

func describeHead(s Snapshot) string {
	if s.Branch == "" {
		return fmt.Sprintf("detached at %.12s", s.Head)
	}
	return "on " + s.Branch
}

// takeInUserChanges takes in what a person has changed since the latest snapshot.
func (l *loop) takeInUserChanges(approving ...string) error {
	return l.snapshot(StepRefresh, snapshotArgs{By: byPerson, Approving: approving}, engine.Usage{})
}

func (x *executor) snapshot(ctx context.Context, args snapshotArgs) (Snapshot, error) {
	if args.First {
		if err := x.putBackLeftovers(ctx); err != nil {
			return Snapshot{}, err
		}
	}
	s, err := x.takeSnapshot(ctx, args.Since)
	if err != nil {
		return s, err
	}
	if s.Switched, err = x.leftBranch(args, s); err != nil || s.Switched {
		return s, err
	}
	switch args.By {
	case byPerson:
		s.Joined, err = x.join(ctx, args, []span{{args.Since, s.ID}})
	case byAgent:
		err = x.closeLap(ctx, args, &s)
	}
	if err != nil || !args.BeginsLap {
		return s, err
	}
	return s, x.lap.begin(s.ID, x.withheldFiles())
}

// withheldFiles lists the files of secrets that the agent's sandbox covers.
func (x *executor) withheldFiles() []string {
	if x.spec.Hosted { // a session has no sandbox of Lapwing's
		return nil
	}
	names, _ := x.Withheld()
	return names
}

// closeLap tells what the agent did from what a person did while the lap was paused.
func (x *executor) closeLap(ctx context.Context, args snapshotArgs, s *Snapshot) (err error) {
	spans, err := x.lap.byPerson(ctx, s.ID)
	if err != nil {
		return err
	}
	if s.Joined, err = x.join(ctx, args, slices.Clone(spans)); err != nil {
		return err
	}
	base, start := args.Trees.Base.ID, args.Since
	if s.Joined != nil {
		s.Joined.Pauses = spans
		base, start = s.Joined.Trees.Base.ID, s.Joined.Trees.Start.ID
	}
	if err := x.listChanges(s, start); err != nil {
		return err
	}
	damage, err := x.Workspace.Damage(cmp.Or(base, start), start, s.ID, x.withheldFiles()...)
	if err != nil {
		return err
	}
	for _, line := range damage {
		s.Damage = append(s.Damage, strings.ReplaceAll(line, "lapwing rewind ID", "lapwing rewind "+x.Run))
	}
	if args.HadEffects {
		if s.Effects, err = x.readEffects(); err != nil {
			return err
		}
	}
	return x.lap.pauseAt(s.ID) // the call may yet be made again, until its receipt is on record
}

// leftBranch reports whether HEAD is somewhere that the run must not follow. It follows
// to a branch that is new, unless that appeared in a lap of a run that commits.
func (x *executor) leftBranch(args snapshotArgs, s Snapshot) (bool, error) {
	if noRepository := s.Branch == "" && s.Head == ""; args.Branch == "" || s.Branch == args.Branch || noRepository {
		return false, nil
	}
	before, err := x.Workspace.Refs(args.Since)
	isNew := s.Branch != "" && before["refs/heads/"+s.Branch] == ""
	return !isNew || args.By == byAgent && x.spec.Commit, err
}

// takeSnapshot saves the workspace, and compares it with an earlier snapshot if there is one.
func (x *executor) takeSnapshot(ctx context.Context, since string) (s Snapshot, err error) {
	if s.Snapshot, err = x.Workspace.Snapshot(ctx); err != nil {
		return s, err
	}
	if s.Branch, s.Head, err = x.Workspace.Head(s.ID); err != nil || since == "" {
		return s, err
	}
	err = x.listChanges(&s, since)
	return s, err
}

func (x *executor) listChanges(s *Snapshot, since string) error {
	paths, err := changedWork(x.Workspace, since, s.ID)
	s.Changes = len(paths)
	s.Changed = paths[:min(len(paths), namesKept)]
	return err
}

// changedWork lists, in order, the files that differ between two snapshots, apart from ignored ones.
func changedWork(ws *workspace.Workspace, from, to string) (paths []string, err error) {
	changes, err := ws.Changes(from, to)
	for _, change := range changes {
		if !change.Ignored {
			paths = append(paths, change.Path)
		}
	}
	slices.Sort(paths)
	return paths, err
}
