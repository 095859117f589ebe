package loop

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
)

// A lap can stay open for days with no agent at work: after Ctrl-C or a crash, at a
// usage limit, or while the built-in agent waits for an answer. A lapClock notes those
// pauses, so that what a person does in them is not taken for the agent's.
//
// It keeps them in a file, since nothing can be journaled while a run is stopped. If that
// is lost, the whole lap counts as the agent's, which is the safe side for the verdict.
type lapClock struct {
	workspace     *workspace.Workspace
	file          string
	state         *lapState // nil if no lap is open
	stopHeartbeat func()    // nil unless the agent may be at work
}

type lapState struct {
	Resumed string `json:"resumed"`          // the snapshot from when work last began or went on
	Paused  string `json:"paused,omitempty"` // and from when it stopped, unless it is going on or crashed
	Pauses  []span `json:"pauses,omitempty"` // that are over
	// Withheld lists the files that the agent cannot change, so that any change to them is a person's.
	Withheld []string `json:"withheld,omitempty"`
}

// LapFile is where the pauses of a run's open lap are noted. It names snapshots that the run needs.
func LapFile(host *machine.Host, run string) string {
	return host.LastingFile(run, "lap"+strings.ReplaceAll(run[len(engine.TopID(run)):], "/", "-"))
}

// openLapClock goes on with the lap that an earlier process left open, if there is one.
func openLapClock(ws *workspace.Workspace, file string) (*lapClock, error) {
	c := &lapClock{workspace: ws, file: file}
	if err := c.load(); err != nil {
		return nil, err
	}
	return c, c.resume(context.Background())
}

func (c *lapClock) load() error {
	data, err := os.ReadFile(c.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(data, &c.state)
}

func (c *lapClock) begin(snapshot string, withheld []string) error {
	c.state = &lapState{Resumed: snapshot, Withheld: withheld}
	return c.run()
}

// resume ends a pause, if the lap is in one.
func (c *lapClock) resume(ctx context.Context) error {
	if c.state == nil || c.stopHeartbeat != nil {
		return nil
	}
	now, err := c.workspace.Snapshot(ctx)
	if errors.Is(err, workspace.ErrTooLarge) {
		return nil // the lap's own snapshot will say so
	} else if err != nil {
		return err
	}
	pauses, err := c.pausesUpTo(ctx, now.ID)
	if err != nil {
		return err
	}
	c.state = &lapState{Resumed: now.ID, Pauses: pauses, Withheld: c.state.Withheld}
	return c.run()
}

// pausesUpTo returns the lap's pauses, with the one that it is in ending at a snapshot just taken.
func (c *lapClock) pausesUpTo(ctx context.Context, now string) ([]span, error) {
	paused := c.state.Paused
	if paused == "" {
		var err error
		if paused, err = c.atCrash(ctx, now); err != nil {
			return nil, err
		}
	}
	spans, err := c.byPerson(ctx, paused)
	return append(spans, span{paused, now}), err
}

// byPerson returns the pauses that are over, and then the changes to withheld files up to a later snapshot.
func (c *lapClock) byPerson(ctx context.Context, upTo string) ([]span, error) {
	if c.state == nil || len(c.state.Withheld) == 0 {
		return c.pauses(), nil
	}
	changes, err := c.workspace.Changes(c.state.Resumed, upTo)
	if err != nil {
		return nil, err
	}
	var edits []workspace.Edit
	for _, change := range changes {
		if slices.Contains(c.state.Withheld, change.Path) {
			edits = append(edits, workspace.Edit{Path: change.Path, From: upTo})
		}
	}
	if len(edits) == 0 {
		return c.pauses(), nil
	}
	edited, err := c.workspace.Derive(ctx, c.state.Resumed, edits)
	return append(c.pauses(), span{c.state.Resumed, edited}), err
}

// atCrash makes up the snapshot that a crash left no time for. The agent died with its
// run and cannot set a change time, so a file that changed later is a person's. Nothing
// tells when a file was deleted; that counts as the agent's, as putting one back loses nothing.
func (c *lapClock) atCrash(ctx context.Context, now string) (string, error) {
	dead, err := machine.EndedBy(c.file)
	if err != nil {
		return "", err
	}
	changes, err := c.workspace.Changes(c.state.Resumed, now)
	if err != nil {
		return "", err
	}
	var later []workspace.Edit
	for _, change := range changes {
		stamp, err := files.StampAt(unix.AT_FDCWD, filepath.Join(c.workspace.Dir(), change.Path))
		if err == nil && time.Unix(0, stamp.Changed).After(dead) {
			later = append(later, workspace.Edit{Path: change.Path, From: c.state.Resumed})
		}
	}
	return c.workspace.Derive(ctx, now, later)
}

// pause notes how the agent has left the workspace. If that fails, the pause reads as a crash.
func (c *lapClock) pause() {
	if c.stopHeartbeat == nil {
		return
	}
	if now, err := c.workspace.Snapshot(context.Background()); err == nil {
		_ = c.pauseAt(now.ID)
	}
	c.stop()
}

// pauseAt is pause with a snapshot just taken.
func (c *lapClock) pauseAt(snapshot string) error {
	if c.stopHeartbeat == nil {
		return nil
	}
	c.stop()
	c.state.Paused = snapshot
	return c.save()
}

func (c *lapClock) pauses() []span {
	if c.state == nil {
		return nil
	}
	return slices.Clone(c.state.Pauses)
}

func (c *lapClock) end() error {
	c.stop()
	c.state = nil
	if err := os.Remove(c.file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (c *lapClock) save() error { return files.Write(c.file, text.JSON(c.state), 0o600) }

// run saves the state, and keeps the file's time up until stop.
func (c *lapClock) run() error {
	if err := c.save(); err != nil || c.stopHeartbeat != nil {
		return err
	}
	c.stopHeartbeat = machine.Heartbeat(c.file)
	return nil
}

func (c *lapClock) stop() {
	if c.stopHeartbeat != nil {
		c.stopHeartbeat()
		c.stopHeartbeat = nil
	}
}

// sinceAgent returns the spans, up to a snapshot just taken, in which a run that has
// stopped had no agent at work, and which it has yet to take in.
func (a History) sinceAgent(ctx context.Context, ws *workspace.Workspace, lapFile, now string) ([]span, error) {
	if !a.InLap {
		return []span{{a.Latest, now}}, nil
	}
	c := &lapClock{workspace: ws, file: lapFile}
	if err := c.load(); err != nil || c.state == nil {
		return nil, err
	}
	return c.pausesUpTo(ctx, now)
}
