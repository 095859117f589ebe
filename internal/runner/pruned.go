package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/lapwing/lapwing/internal/journal"
)

// A script gives a run a fixed id so that its work is done once. Pruning the run must not free the id.

// A prunedError refuses a new run with the id of one that has been pruned.
type prunedError struct{ id string }

func (e prunedError) Error() string {
	return fmt.Sprintf("run %s has ended and been pruned; to do its work anew, choose another --id, or start it with --again", e.id)
}

func (prunedError) Unwrap() error { return journal.ErrExists }

// RetireID keeps the id of a run that is about to be pruned from being used again unasked.
func (r *Runner) RetireID(id string) error {
	list, err := os.OpenFile(r.Folder.PrunedIDs(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = list.WriteString("\n" + id + "\n") // a crash may have cut the last line short
	return errors.Join(err, list.Sync(), list.Close())
}

func (r *Runner) refuseIfPruned(id string) error {
	list, err := os.ReadFile(r.Folder.PrunedIDs())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if bytes.Contains(list, []byte("\n"+id+"\n")) {
		return refuse(prunedError{id})
	}
	return nil
}
