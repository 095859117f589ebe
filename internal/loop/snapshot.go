package loop

import (
	"context"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/workspace"
)

// namesKept is how many changed files a snapshot's receipt names.
const namesKept = 10

// A Snapshot is the workspace at one moment, and what changed since an earlier one.
type Snapshot struct {
	workspace.Snapshot
	Changes int      `json:"changes,omitempty"`
	Changed []string `json:"changed,omitempty"` // the first few
	// Recovered is a snapshot of what a crash had left of a hidden check or a review, before it was undone.
	Recovered string `json:"recovered,omitempty"`
}

// Summary says what changed: "changed a.go, b.go and 3 more".
func (s Snapshot) Summary() string {
	if s.Changes == 0 {
		return "changed nothing"
	}
	return "changed " + text.OneLine(text.Some(s.Changed, s.Changes, 5), 400)
}

func (l *loop) snapshot(step string, headroom engine.Usage) (s Snapshot, err error) {
	l.latest, err = engine.Do[Snapshot](l.run, engine.Call{
		Name: l.name(step), Tool: toolSnapshot, Args: snapshotArgs{l.latest.ID}, Free: true, Headroom: headroom,
	})
	if l.firstGate == (span{}) && l.origin.ID != "" {
		l.firstGate = span{l.origin.ID, l.latest.ID}
	}
	return l.latest, err
}

// restore puts the files back as they were at the end of a lap.
func (l *loop) restore(step string, to Snapshot, lap int) error {
	_, err := engine.Do[any](l.run, engine.Call{
		Name: l.name(step), Tool: toolRestore, Args: RestoreArgs{From: l.latest.ID, To: to.ID, Lap: lap}, Free: true,
	})
	l.latest = Snapshot{Snapshot: to.Snapshot}
	return err
}

type snapshotArgs struct {
	Since string `json:"since,omitempty"`
}

func (x *executor) snapshot(ctx context.Context, args snapshotArgs) (Snapshot, error) {
	taken, err := x.workspace.Snapshot(ctx)
	s := Snapshot{Snapshot: taken, Recovered: x.recovered}
	x.taken, x.recovered = s.ID, ""
	if err != nil || args.Since == "" {
		return s, err
	}
	paths, err := x.changed(args.Since, s.ID)
	s.Changes, s.Changed = len(paths), paths[:min(len(paths), namesKept)]
	return s, err
}

// changed lists the work that differs between two snapshots.
func (x *executor) changed(from, to string) (paths []string, err error) {
	changes, err := x.workspace.Changes(from, to)
	for _, change := range changes {
		if !change.Ignored {
			paths = append(paths, change.Path)
		}
	}
	return paths, err
}

// RestoreArgs say which snapshot replaces which.
type RestoreArgs struct {
	From string `json:"from"`
	To   string `json:"to"`
	Lap  int    `json:"lap"` // that To is the end of
}

func (x *executor) restore(ctx context.Context, args RestoreArgs) (workspace.Restored, error) {
	return x.workspace.Restore(ctx, args.From, args.To)
}
