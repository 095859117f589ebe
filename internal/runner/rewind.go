package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// A rewind puts a workspace's files back as one snapshot has them.
type rewind struct {
	*Snapshots
	to     string
	lap    int
	toLap  bool   // it was asked for by lap, and so keeps what a person has changed since
	moment string // "after lap 2"
	say    tone.Printer
}

// Rewind puts the files back as they were after the lap with the number at, but for what a person has
// changed since, or exactly as in the snapshot with that id. With paths, it puts back exactly those. It says what it did.
func (s *Snapshots) Rewind(ctx context.Context, at string, paths []string) error {
	w, err := s.rewindTo(at)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.store.Dir(), 0o777); err != nil { // an agent may have removed even that
		return err
	}
	release, err := s.store.Claim(s.run)
	if err != nil {
		return refuse(err)
	}
	defer release()
	if len(paths) > 0 {
		return w.some(ctx, paths)
	}
	return w.all(ctx)
}

func (s *Snapshots) rewindTo(at string) (rewind, error) {
	if isSnapshot(at) {
		to, err := s.store.Resolve(at)
		return rewind{Snapshots: s, to: to, moment: "in snapshot " + at, say: s.runner.say}, refuse(err)
	}
	lap, err := s.lap(at, 0)
	return rewind{Snapshots: s, to: lap.End.ID, lap: lap.N, toLap: true, moment: loop.Moment(lap.N), say: s.runner.say}, err
}

// all puts back every file. What no snapshot can hold is moved aside.
func (w rewind) all(ctx context.Context) error {
	target, err := w.store.Describe(w.to)
	if err != nil {
		return err
	}
	current, err := w.store.Snapshot(ctx)
	if errors.Is(err, workspace.ErrTooLarge) {
		return w.aside(ctx, "", "The workspace was too large for a snapshot")
	} else if err != nil {
		return err
	}
	for _, folder := range current.Unseen {
		if !slices.Contains(target.Unseen, folder) {
			return w.aside(ctx, current.ID, "No snapshot can look into "+text.OneLine(folder, 100))
		}
	}
	result, shared, err := w.result(ctx, current.ID)
	if err != nil {
		return err
	}
	undo, err := w.record(ctx, current.ID, result)
	if err != nil {
		return err
	}
	restored, err := w.store.Restore(ctx, current.ID, result)
	if err != nil {
		return fmt.Errorf("%w; try again, or undo what was done with `%s`", err, undo)
	}
	if err := w.remark(loop.RewindDone, struct{}{}); err != nil {
		return err
	}
	w.say(tone.Good, fmt.Sprintf("The files are as they were %s (%s changed).", w.moment, text.Count(restored.Changed, "file")))
	w.sayWhatIsLeft(restored)
	err = w.sayWhatIsTheirs(result, shared)
	w.say(tone.Plain, "To undo this: "+undo)
	return err
}

// result returns the snapshot to restore. current is empty if the workspace has none.
func (w rewind) result(ctx context.Context, current string) (id string, shared []string, err error) {
	if !w.toLap {
		return w.to, nil, nil
	}
	return w.laps.BackTo(ctx, w.runner.Host, w.store, w.work, w.lap, current)
}

// aside rewinds a workspace that no snapshot can hold, for the given reason.
func (w rewind) aside(ctx context.Context, current, reason string) error {
	result, shared, err := w.result(ctx, current)
	if err != nil {
		return err
	}
	// There is no snapshot to go back to: the folder is the way back.
	if _, err := w.record(ctx, current, result); err != nil {
		return err
	}
	folder, restored, err := w.store.RestoreAside(ctx, result)
	if folder != "" {
		w.say(tone.Warning, fmt.Sprintf("%s, so what was new or changed has been moved to %s. Delete that if you do not need it.", reason, text.ShellWord(folder)))
	}
	if err != nil {
		return err
	}
	if err := w.remark(loop.RewindDone, struct{}{}); err != nil {
		return err
	}
	w.say(tone.Good, fmt.Sprintf("The files are as they were %s.", w.moment))
	w.sayWhatIsLeft(restored)
	return w.sayWhatIsTheirs(result, shared)
}

// some puts back some files and folders, and leaves the rest of the work.
func (w rewind) some(ctx context.Context, paths []string) error {
	current, err := w.store.Snapshot(ctx)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if !w.store.Has(w.to, path) && !w.store.Has(current.ID, path) {
			return engine.Refuse("%q is not in the workspace, and was not %s; give paths from %s", path, w.moment, w.store.Dir())
		}
	}
	undo, err := w.record(ctx, current.ID, "")
	if err != nil {
		return err
	}
	if err := w.store.RestorePaths(ctx, current.ID, w.to, paths); err != nil {
		return fmt.Errorf("%w; undo what was done with `%s`", err, undo)
	}
	w.say(tone.Good, fmt.Sprintf("Put back, as %s: %s.", w.moment, text.Some(paths, len(paths), 10)))
	w.say(tone.Plain, "To undo this: "+undo)
	return nil
}

// record puts the way back in the journal before any file is touched, and returns its command.
// current is empty if the workspace has no snapshot.
func (w rewind) record(ctx context.Context, current, result string) (undo string, err error) {
	from := cmp.Or(current, w.laps.Latest)
	rewound := loop.Rewound{RestoreArgs: loop.RestoreArgs{From: from, To: w.to, Lap: w.lap}, Result: result, Unfinished: result != ""}
	if current != "" {
		if rewound.Pause, err = w.laps.CurrentPause(ctx, w.runner.Host, w.store, w.work, current); err != nil {
			return "", err
		}
	}
	return w.command(from), w.remark(loop.Rewind, rewound)
}

func (w rewind) remark(name string, value any) error {
	for _, run := range slices.Compact([]string{w.run, w.work}) {
		if err := w.runner.Engine.Remark(run, name, value); err != nil {
			return err
		}
	}
	return nil
}

func (w rewind) command(snapshot string) string {
	return fmt.Sprintf("lapwing rewind %s %.12s", w.run, snapshot)
}

func (w rewind) sayWhatIsTheirs(result string, shared []string) error {
	changes, err := w.store.Changes(w.to, result)
	if err != nil || len(changes) == 0 {
		return err
	}
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	w.say(tone.Plain, fmt.Sprintf("Changes that the run did not make stay, in %s. To undo those too: %s", text.Some(paths, len(paths), 10), w.command(w.to)))
	if len(shared) > 0 {
		w.say(tone.Warning, fmt.Sprintf("They cannot be told from the run's work in %s, so that stays too.", text.Some(shared, len(shared), 10)))
	}
	return nil
}

func (w rewind) sayWhatIsLeft(restored workspace.Restored) {
	if kept := restored.Kept; len(kept) > 0 {
		w.say(tone.Warning, "Left as they were, since no snapshot holds them: "+text.Some(kept, len(kept), 10))
	}
	for _, ref := range restored.Refs {
		if ref.Name == workspace.StashEntry {
			w.say(tone.Warning, fmt.Sprintf("Git's stash had the entry %s, which is still gone.", ref.Was))
		} else {
			w.say(tone.Warning, fmt.Sprintf("Git's %s was %s, and is still %s.", ref.Name, cmp.Or(ref.Was, "absent"), cmp.Or(ref.Now, "absent")))
		}
		if command := w.store.Recovery(ref); command != "" {
			w.say(tone.Plain, "  To put it back: "+command)
		}
	}
}
