package engine

import (
	"encoding/json"
	"iter"
	"slices"
)

// A Migration lets a run that began under an earlier version of its flow go on under this one.
// No record is rewritten: the new version reads from its input how far the old one had come.
type Migration struct {
	Input json.RawMessage
	// Keep names the unfinished calls that the new version will make again, and so take
	// over as they stand. The rest are withdrawn, with any request that they have raised.
	Keep []string
}

// A Migrator reads the records of a run that began under an earlier version of a flow.
// The start has the input now in force. It does no other I/O.
type Migrator func(start Start, records iter.Seq2[Record, error]) (Migration, error)

// outdated reports whether the run must be migrated before its flow can be played.
func (e *Engine) outdated(h *history) bool {
	flow := e.Flows[h.start.Flow]
	return flow.Migrate != nil && h.start.Version < flow.Version
}

// migrate brings a run that is about to go on up to its flow's version, in one commit.
func (w *writer) migrate() error {
	// A repair that has just been recorded is part of what the migration must read.
	if err := w.commit(); err != nil {
		return err
	}
	flow := w.engine.Flows[w.start.Flow]
	migration, err := flow.Migrate(w.start, w.engine.Records(w.id, 0))
	if err != nil {
		return Refuse("run %s began under version %d of the flow %q, and cannot be migrated: %w", w.id, w.start.Version, w.start.Flow, err)
	}
	dropped := w.sortedCalls(func(c *entry) bool {
		return c.receipt == nil && (c.attempts > 0 || c.request != nil) && !slices.Contains(migration.Keep, c.name)
	})
	for _, c := range dropped {
		if c.doubtful() || c.child != nil {
			return Refuse("run %s cannot be migrated: that would drop its unfinished call %s", w.id, c.name)
		}
	}
	for _, c := range dropped {
		w.record(Record{Kind: KindReceipt, Call: c.name, Tool: c.tool, Usage: c.reserved, Code: CodeWithdrawn, Error: "no longer needed", Final: true})
	}
	w.record(Record{Kind: KindMigration, Version: flow.Version, Payload: migration.Input})
	return w.commit()
}

func (h *history) applyMigration(r *Record) {
	h.start.Version = r.Version
	h.start.Input = r.Payload
	h.migrated = r.Seq
}
