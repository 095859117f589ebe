package engine

import (
	"cmp"
	"errors"
	"iter"

	"github.com/lapwing/lapwing/internal/journal"
)

// WalkReal is Walk without the previews beneath a run. A child's records follow its parent's intent for it.
func (e *Engine) WalkReal(id string, each func(run string, r Record)) error {
	return e.walkTree(id, isPreview, each)
}

// SkimReal is WalkReal with Skim for each run.
func (e *Engine) SkimReal(id string, each func(run string, r Record)) error {
	return e.readTree(id, e.Skim, isPreview, each)
}

// walkTree shows each the records of a run and of those beneath it. It passes over
// the child runs that skip chooses by their start, and all beneath those.
func (e *Engine) walkTree(id string, skip func(Start) bool, each func(run string, r Record)) error {
	all := func(run string) iter.Seq2[Record, error] { return e.Records(run, 0) }
	return e.readTree(id, all, skip, each)
}

func (e *Engine) readTree(id string, read func(run string) iter.Seq2[Record, error], skip func(Start) bool, each func(run string, r Record)) error {
	for r, err := range read(id) {
		if err != nil {
			return err
		}
		each(id, r)
		if r.Kind != KindIntent || r.Child == "" || r.Retries != "" {
			continue
		}
		start, err := e.StartOf(r.Child)
		if errors.Is(err, journal.ErrNotFound) || err == nil && skip(start) { // a crash can come before its first record
			continue
		}
		if err := cmp.Or(err, e.readTree(r.Child, read, skip, each)); err != nil {
			return err
		}
	}
	return nil
}

func isPreview(s Start) bool { return s.Preview }

func skipNone(Start) bool { return false }
