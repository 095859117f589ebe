package journal

import "fmt"

// A Batch is what one append commits: all of it, or none.
type Batch struct {
	Records  []Record
	Summary  []byte  // replaces the run's line in List; a cache, outside the chain
	Consumed []int64 // messages to take out of the inbox
	// Wake, if set, names the queue whose workers must hear of this batch. See Outbox.
	Wake string
}

// Create makes a run from its first records.
func (j *Journal) Create(run string, first Batch) error {
	return j.store.Create(newWrite(Claim{Run: run}, Position{Hash: origin(run)}, first))
}

// Append numbers the batch's records and returns once they are on disk.
// Appends that arrive during a commit share the next one: whoever gets the
// lock first writes for all who are waiting.
func (j *Journal) Append(l *Lease, b Batch) error {
	if l.end.Seq+int64(len(b.Records)) > MaxSeq {
		return fmt.Errorf("%w: run %s has too many records", ErrFull, l.claim.Run)
	}
	w := newWrite(l.claim, l.end, b)
	j.queueMu.Lock()
	j.queue = append(j.queue, w)
	j.queueMu.Unlock()

	j.commitMu.Lock()
	defer j.commitMu.Unlock()
	if !w.done {
		j.commitQueue()
	}
	if w.Err != nil {
		return w.Err
	}
	l.end = w.End
	return nil
}

// commitQueue commits every write that is waiting. The caller holds commitMu.
func (j *Journal) commitQueue() {
	j.queueMu.Lock()
	group := j.queue
	j.queue = nil
	j.queueMu.Unlock()

	err := j.store.Commit(group)
	for _, w := range group {
		w.done = true
		if err != nil {
			w.Err = err
		}
	}
}

// newWrite chains a batch's records on from the run's end.
func newWrite(claim Claim, end Position, b Batch) *Write {
	w := &Write{Batch: b, Claim: claim, After: end.Seq}
	w.Rows, w.End = rowsOf(b.Records, end)
	return w
}
