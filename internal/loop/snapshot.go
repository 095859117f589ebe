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
}

// Summary says what changed: "changed a.go, b.go and 3 more".
func (s Snapshot) Summary() string {
	if s.Changes == 0 {
		return "changed nothing"
	}
	return "changed " + text.OneLine(text.Some(s.Changed, s.Changes, 5), 400)
}

type snapshotArgs struct {
	Since string `json:"since,omitempty"`
}

func (b *bench) snapshot(ctx context.Context, _ engine.Attempt, args snapshotArgs) (engine.Reply, error) {
	taken, err := b.workspace.Snapshot(ctx)
	s := Snapshot{Snapshot: taken}
	if err != nil || args.Since == "" {
		return engine.Reply{Value: s}, err
	}
	changes, err := b.workspace.Changes(args.Since, s.ID)
	for _, change := range changes {
		if change.Ignored {
			continue
		}
		if s.Changes++; len(s.Changed) < namesKept {
			s.Changed = append(s.Changed, change.Path)
		}
	}
	return engine.Reply{Value: s}, err
}

// RestoreArgs say which snapshot replaces which.
type RestoreArgs struct {
	From string `json:"from"`
	To   string `json:"to"`
	Lap  int    `json:"lap"` // that To is the end of
}

func (b *bench) restore(ctx context.Context, _ engine.Attempt, args RestoreArgs) (engine.Reply, error) {
	restored, err := b.workspace.Restore(ctx, args.From, args.To)
	return engine.Reply{Value: restored}, err
}
