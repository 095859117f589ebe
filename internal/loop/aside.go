package loop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/google/renameio/v2"
)

// stepAside marks the workspace as it is, for comeBack to return to. Between the
// two run things that must leave no trace: hidden checks, the original tests, a
// reviewer. The mark is on disk, so a crash between them leaves none either.
func (b *bench) stepAside(ctx context.Context) error {
	if _, err := os.Stat(b.mark()); err == nil {
		return nil
	}
	now, err := b.workspace.Snapshot(ctx)
	if err == nil {
		err = os.MkdirAll(b.Scratch(), 0o700)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(b.mark(), []byte(now.ID), 0o600, renameio.WithTempDir(b.Scratch()))
}

// comeBack undoes all that happened since stepAside, if that was called.
func (b *bench) comeBack() error {
	ctx := context.Background() // a cancelled run must come back too
	target, err := os.ReadFile(b.mark())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	now, err := b.workspace.Snapshot(ctx)
	if err == nil {
		_, err = b.workspace.Restore(ctx, now.ID, string(target))
	}
	if err != nil {
		return fmt.Errorf("go back to snapshot %.12s: %w", target, err)
	}
	return os.Remove(b.mark())
}

func (b *bench) mark() string { return b.Scratch("aside") }
