package plan

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text"
)

// A child that has failed or is exhausted can go on later. It answers for all that it changed, before
// and after, but not for what its parent changed in between. Those gaps are kept in a file, since
// nothing can be journaled while a run is stopped. Without it, the child answers for everything.

// A gap is two snapshots. To is empty while the child is stopped.
type gap struct {
	From string `json:"from"`
	To   string `json:"to,omitempty"`
}

// GapFile is where the gaps in a child plan's work are noted. It names snapshots that the run needs.
func GapFile(host *machine.Host, run string) string {
	return host.LastingFile(run, "gaps"+strings.ReplaceAll(run[len(engine.TopID(run)):], "/", "-"))
}

// notingGaps returns what opens the child in place of open.
func (c *changeJudge) notingGaps(open opener) opener {
	return func(ctx context.Context) (func(engine.State), error) {
		if err := c.endGap(ctx); err != nil {
			return nil, err
		}
		release, err := open(ctx)
		if err != nil {
			return nil, err
		}
		return func(state engine.State) {
			if state == engine.Failed || state == engine.Exhausted {
				_ = c.beginGap(context.WithoutCancel(ctx)) // the child then answers for more, which is the safe side
			}
			release(state)
		}, nil
	}
}

func (c *changeJudge) beginGap(ctx context.Context) error {
	if here, _, err := c.env.Checker.ScopedChanges(ctx); err != nil || !here {
		return err
	}
	gaps, err := c.readGaps()
	if err != nil {
		return err
	}
	_, now, err := c.snapshot(ctx)
	if err != nil {
		return err
	}
	return c.writeGaps(append(gaps, gap{From: now}))
}

func (c *changeJudge) endGap(ctx context.Context) error {
	gaps, err := c.readGaps()
	if err != nil || len(gaps) == 0 || gaps[len(gaps)-1].To != "" {
		return err
	}
	_, now, err := c.snapshot(ctx)
	if err != nil {
		return err
	}
	gaps[len(gaps)-1].To = now
	return c.writeGaps(gaps)
}

// withGaps returns the snapshot origin, with what others changed in the gaps.
func (c *changeJudge) withGaps(ctx context.Context, ws *workspace.Workspace, origin string) (string, error) {
	gaps, err := c.readGaps()
	if err != nil {
		return "", err
	}
	for _, g := range gaps {
		if g.From == g.To {
			continue
		}
		if origin, err = ws.Rebase(ctx, origin, g.From, g.To, nil); err != nil {
			return "", err
		}
	}
	return origin, nil
}

func (c *changeJudge) readGaps() (gaps []gap, err error) {
	data, err := os.ReadFile(GapFile(c.env.Host, c.env.Run))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &gaps)
	return gaps, err
}

func (c *changeJudge) writeGaps(gaps []gap) error {
	return files.Write(GapFile(c.env.Host, c.env.Run), text.JSON(gaps), 0o600)
}
