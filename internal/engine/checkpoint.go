package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/lapwing/lapwing/internal/journal"
)

// Where a long run stands can be told from few of its records. From time to time its owner writes a
// checkpoint, which says which those are and adds up the rest. To skim is to read only those, and
// all that follow the checkpoint. Nothing is driven on the strength of a skim.

// A checkpoint is the payload of its record.
type checkpoint struct {
	Kept    []span  `json:"kept"`
	Omitted []Tally `json:"omitted"`
}

// A span is the numbers of a first record and a last.
type span [2]int64

// A Tally adds up the routine calls of one tool that a skim leaves out. No effect among them failed.
type Tally struct {
	Tool   string `json:"tool"`
	Class  Class  `json:"class,omitempty"`
	Calls  int    `json:"calls"`
	Failed int    `json:"failed,omitempty"`
	// Charged is all that they took of the budget, and Reported the part that their receipts give.
	Charged  Usage `json:"charged"`
	Reported Usage `json:"reported,omitzero"`
}

// Effects returns how many of the calls were effects, all of them done.
func (t Tally) Effects() int {
	if t.Class.Irreversible() {
		return t.Calls
	}
	return 0
}

// An outline sorts a run's records into those that a skim needs and those that it does not.
type outline struct {
	bulkAfter int // see Flow.BulkAfter
	kept      []span
	open      map[*entry][]int64 // the records so far of each call that has no receipt
	seen      map[callKind]int
	omitted   []Tally
	remarks   int
	recent    int // calls omitted since the last checkpoint
}

type callKind struct {
	tool   string
	class  Class
	failed bool
}

func newOutline(bulkAfter int) *outline {
	return &outline{bulkAfter: bulkAfter, open: map[*entry][]int64{}, seen: map[callKind]int{}}
}

// outlineRecord takes in a record that has just been applied.
func (h *history) outlineRecord(r *Record) {
	o := h.outline
	switch r.Kind {
	case KindIntent, KindCharge, KindFault, KindAbsent, KindPostponed:
		c := h.entry(r.Call)
		c.notable = c.notable || r.Child != "" || r.Entry != "" || r.StandIn != ""
		o.open[c] = append(o.open[c], r.Seq)
	case KindRequest, KindReopen, KindWithheld:
		h.entry(r.Call).notable = true
		o.keep(r.Seq)
	case KindReceipt:
		c := h.entry(r.Call)
		h.archive.noteReceipt(r, h.receipts)
		if inBulk := o.endCall(c); inBulk && r.Error == "" && c.childID == "" {
			h.toArchive = append(h.toArchive, c)
		}
	case KindRemark: // a rule may make one for each call
		o.remarks++
		if o.remarks <= o.bulkAfter {
			o.keep(r.Seq)
		}
	case KindCheckpoint:
		o.recent = 0
	case KindTick:
	default:
		o.keep(r.Seq)
	}
}

// endCall keeps or omits the records of a call that has its receipt. It reports whether the call is past the first of its kind.
func (o *outline) endCall(c *entry) (inBulk bool) {
	r := c.receipt
	kind := callKind{tool: r.Tool, class: c.class, failed: r.Error != ""}
	if c.attempts == 0 { // it has no intent to give it a class
		kind.class = Read
	}
	o.seen[kind]++
	inBulk = o.seen[kind] > o.bulkAfter && !IsClosing(c.name)
	needsNotice := c.notable || c.forgotten || r.Code == CodeDenied || kind.failed && kind.class.Irreversible()
	if inBulk && !needsNotice {
		o.omit(kind, c)
	} else {
		for _, seq := range o.open[c] {
			o.keep(seq)
		}
		o.keep(r.Seq)
	}
	delete(o.open, c)
	c.charged = Usage{}
	return inBulk
}

func (o *outline) keep(seq int64) {
	if last := len(o.kept) - 1; last >= 0 && o.kept[last][1] == seq-1 {
		o.kept[last][1] = seq
		return
	}
	o.kept = append(o.kept, span{seq, seq})
}

func (o *outline) omit(kind callKind, c *entry) {
	i := slices.IndexFunc(o.omitted, func(t Tally) bool { return t.Tool == kind.tool && t.Class == kind.class })
	if i < 0 {
		i = len(o.omitted)
		o.omitted = append(o.omitted, Tally{Tool: kind.tool, Class: kind.class})
	}
	tally := &o.omitted[i]
	tally.Calls++
	if kind.failed {
		tally.Failed++
	}
	tally.Charged = tally.Charged.Plus(c.charged)
	tally.Reported = tally.Reported.Plus(c.receipt.Usage)
	o.recent++
}

const (
	// checkpointEvery is how many times Flow.BulkAfter calls are omitted between checkpoints, while the run goes on.
	checkpointEvery = 4
	// spansPerCall is the most that a checkpoint may have for each call omitted since the last.
	// A long one so waits longer, and together they grow no faster than the run.
	spansPerCall = 4
)

// checkpointIfDue writes a checkpoint once enough calls have been omitted since the last.
func (w *writer) checkpointIfDue(stopping bool) {
	o := w.outline
	if o == nil || o.recent == 0 || !stopping && o.recent < checkpointEvery*o.bulkAfter {
		return
	}
	tooLong := func() bool { return len(o.kept)+len(o.open) > spansPerCall*o.recent }
	if !stopping && tooLong() { // merging might shorten it, but would then be done at every commit
		return
	}
	o.kept = mergeSpans(o.kept)
	if tooLong() {
		return
	}
	kept := slices.Clone(o.kept)
	for _, records := range o.open {
		for _, seq := range records {
			kept = append(kept, span{seq, seq})
		}
	}
	encoded, err := json.Marshal(checkpoint{Kept: mergeSpans(kept), Omitted: o.omitted})
	w.err = cmp.Or(w.err, err)
	w.record(Record{Kind: KindCheckpoint, Payload: encoded})
}

// mergeSpans sorts spans that do not overlap, and joins those that touch.
func mergeSpans(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a[0], b[0]) })
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && merged[last][1]+1 == s[0] {
			merged[last][1] = s[1]
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// Skim yields a run's records, less those that its latest checkpoint omits. That checkpoint comes with Record.Omitted.
func (e *Engine) Skim(id string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		last, kept, err := e.lastCheckpoint(id)
		if err != nil {
			yield(Record{}, err)
			return
		}
		for r, err := range e.recordsIn(id, kept) {
			if !yield(r, err) || err != nil {
				return
			}
		}
		if last.Seq > 0 && !yield(last, nil) {
			return
		}
		e.Records(id, last.Seq)(yield)
	}
}

// lastCheckpoint returns the checkpoint that the run's summary names, or else the zero Record.
// The summary is only a cache, so one that is wrong costs a reading of the whole run, and no more.
func (e *Engine) lastCheckpoint(id string) (_ Record, kept []span, err error) {
	stored, err := e.Store.Summary(id)
	if err != nil {
		return Record{}, nil, err
	}
	var summary struct{ Checkpoint int64 }
	if json.Unmarshal(stored, &summary) != nil || summary.Checkpoint == 0 {
		return Record{}, nil, nil
	}
	for r, err := range e.Records(id, summary.Checkpoint-1) {
		if err != nil {
			return Record{}, nil, err
		}
		var c checkpoint
		if r.Kind != KindCheckpoint || json.Unmarshal(r.Payload, &c) != nil {
			break
		}
		r.Omitted = c.Omitted
		return r, c.Kept, nil
	}
	return Record{}, nil, nil
}

// seekPast is the gap in records beyond which it is quicker to begin a new read than to read on.
const seekPast = 256

// recordsIn yields the records in some spans, which are in order.
func (e *Engine) recordsIn(id string, spans []span) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
	seek:
		for len(spans) > 0 {
			for stored, err := range e.Store.Read(id, spans[0][0]-1) {
				if err != nil {
					yield(Record{}, err)
					return
				}
				if stored.Seq < spans[0][0] {
					continue
				}
				if !yield(Decode(stored)) {
					return
				}
				if stored.Seq == spans[0][1] {
					spans = spans[1:]
				}
				if len(spans) == 0 || spans[0][0]-stored.Seq > seekPast {
					continue seek
				}
			}
			yield(Record{}, fmt.Errorf("%w: run %s lacks record %d", journal.ErrDamaged, id, spans[0][1]))
			return
		}
	}
}
