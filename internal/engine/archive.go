package engine

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/lapwing/lapwing/internal/journal"
)

// An archive finds in the journal the calls that a long run has dropped from memory, so that
// each takes eight bytes there. It has only calls that succeeded, since no record follows that.
type archive struct {
	store Store
	run   string

	seed    maphash.Seed
	buckets [][]slot // each in order; made when first needed

	bookmarks []bookmark
	unmarked  int           // bytes of results since the last bookmark
	pages     []receiptPage // those read last, oldest first
}

// A slot has, from its highest bit: part of the hash of a call's name, two flags, and the number
// of its receipt. Names may share a hash, so only the receipt can say that it is the right one.
type slot uint64

const (
	slotSeq     slot = journal.MaxSeq
	slotStarted slot = 1 << 32 // the flow has started the call, in this play
	slotEffects slot = 1 << 33 // see Earlier.Effects
	slotHash         = ^(slotSeq | slotStarted | slotEffects)

	// archiveBuckets keeps each bucket short enough to insert into, at a hundred million calls.
	archiveBuckets = 1 << 13
)

// A bookmark divides the journal into pages. It counts the receipts up to a record, and so gives entry.place for each later one.
type bookmark struct {
	seq      int64
	receipts int
}

// A receiptPage has the receipts between two bookmarks. A flow asks for them nearly in order, so few pages are kept.
type receiptPage struct {
	after    bookmark
	receipts []journal.Record
}

const (
	pageRecords = 1024
	pageBytes   = 1 << 20
	pagesKept   = 4
)

func newArchive(store Store, run string) *archive {
	return &archive{store: store, run: run, seed: maphash.MakeSeed(), bookmarks: []bookmark{{}}}
}

// noteReceipt takes in every receipt of the run, with how many it has had by then.
func (a *archive) noteReceipt(r *Record, receipts int) {
	a.unmarked += len(r.Payload)
	full := a.unmarked >= pageBytes || r.Seq-a.bookmarks[len(a.bookmarks)-1].seq >= pageRecords
	if full || IsClosing(r.Call) { // that is not counted, so it must be the last of its page
		a.bookmarks = append(a.bookmarks, bookmark{r.Seq, receipts})
		a.unmarked = 0
	}
}

// add takes over a call whose receipt is on disk.
func (a *archive) add(c *entry) {
	if a.buckets == nil {
		a.buckets = make([][]slot, archiveBuckets)
	}
	bucket, s := a.locate(c.name)
	s |= slot(c.receipt.Seq)
	if c.started {
		s |= slotStarted
	}
	if c.earlier().Effects {
		s |= slotEffects
	}
	i, _ := slices.BinarySearch(*bucket, s&slotHash)
	*bucket = slices.Insert(*bucket, i, s)
}

func (a *archive) locate(name string) (bucket *[]slot, hash slot) {
	sum := maphash.String(a.seed, name)
	return &a.buckets[sum%archiveBuckets], slot(sum) & slotHash
}

// candidates returns the slots that may be a name's. Nearly always there is only its own, or none.
func (a *archive) candidates(name string) []slot {
	if a == nil || a.buckets == nil {
		return nil
	}
	bucket, hash := a.locate(name)
	first, _ := slices.BinarySearch(*bucket, hash)
	end := first
	for end < len(*bucket) && (*bucket)[end]&slotHash == hash {
		end++
	}
	return (*bucket)[first:end]
}

// find returns an archived call, with its slot, or nil. It passes over those that lack a flag in required.
func (a *archive) find(name string, required slot) (*entry, *slot, error) {
	candidates := a.candidates(name)
	for i, s := range candidates {
		if s&required != required {
			continue
		}
		receipt, place, err := a.receipt(int64(s & slotSeq))
		if err != nil {
			return nil, nil, err
		}
		if receipt.Call == name {
			return &entry{name: name, tool: receipt.Tool, receipt: &receipt, place: place, started: s&slotStarted != 0}, &candidates[i], nil
		}
	}
	return nil, nil, nil
}

// receipt reads the receipt that is record seq, and says how many the run had had by then.
func (a *archive) receipt(seq int64) (receipt Record, place int, err error) {
	for _, page := range a.pages {
		if i, found := page.index(seq); found {
			return page.decode(i)
		}
	}
	page, err := a.readPage(seq)
	if err != nil {
		return Record{}, 0, err
	}
	a.pages = append(a.pages[max(len(a.pages)+1-pagesKept, 0):], page)
	i, found := page.index(seq)
	if !found {
		return Record{}, 0, journal.RunError(journal.ErrDamaged, a.run)
	}
	return page.decode(i)
}

// readPage reads the page that has record seq.
func (a *archive) readPage(seq int64) (receiptPage, error) {
	next, _ := slices.BinarySearchFunc(a.bookmarks, seq, func(b bookmark, seq int64) int { return cmp.Compare(b.seq, seq) })
	page := receiptPage{after: a.bookmarks[next-1]}
	for stored, err := range a.store.Read(a.run, page.after.seq) {
		if err != nil {
			return page, err
		}
		if stored.Kind == string(KindReceipt) {
			page.receipts = append(page.receipts, stored)
		}
		if next < len(a.bookmarks) && stored.Seq == a.bookmarks[next].seq {
			break
		}
	}
	return page, nil
}

func (p receiptPage) index(seq int64) (int, bool) {
	return slices.BinarySearchFunc(p.receipts, seq, func(r journal.Record, seq int64) int { return cmp.Compare(r.Seq, seq) })
}

func (p receiptPage) decode(i int) (receipt Record, place int, err error) {
	receipt, err = Decode(p.receipts[i])
	return receipt, p.after.receipts + i + 1, err
}

// clearStarted readies the archive for another play of the flow.
func (a *archive) clearStarted() {
	for _, bucket := range a.buckets {
		for i := range bucket {
			bucket[i] &^= slotStarted
		}
	}
}

// before lists the archived calls that were over by record last.
func (a *archive) before(last int64) (calls []Earlier, err error) {
	if a.buckets == nil {
		return nil, nil
	}
	for stored, err := range a.store.Read(a.run, 0) {
		if err != nil {
			return nil, err
		}
		if stored.Seq > last {
			break
		}
		if stored.Kind != string(KindReceipt) {
			continue
		}
		receipt, err := Decode(stored)
		if err != nil {
			return nil, err
		}
		for _, s := range a.candidates(receipt.Call) {
			if int64(s&slotSeq) == stored.Seq {
				calls = append(calls, Earlier{Name: receipt.Call, Tool: receipt.Tool, Effects: s&slotEffects != 0})
			}
		}
	}
	return calls, nil
}

// archiveSettled drops from memory the calls that are due to go. Their receipts must be on disk.
// The latest stay for a while, since a flow often asks about a call that it has just made.
func (h *history) archiveSettled() {
	for h.outline != nil && len(h.toArchive) > h.outline.bulkAfter {
		oldest := h.toArchive[0]
		h.toArchive[0] = nil
		h.toArchive = h.toArchive[1:]
		h.archive.add(oldest)
		delete(h.calls, oldest.name)
	}
}

// find returns what the journal knows of a call, or nil. If the journal cannot be read, the run stops.
func (r *Run) find(name string) *entry {
	if c := r.calls[name]; c != nil {
		return c
	}
	c, _, err := r.archive.find(name, 0)
	r.err = cmp.Or(r.err, err)
	return c
}

// Started reports whether the flow has started a call of that name, in this play.
func (r *Run) Started(name string) bool {
	if c := r.calls[name]; c != nil {
		return c.started
	}
	c, _, err := r.archive.find(name, slotStarted)
	r.err = cmp.Or(r.err, err)
	return c != nil
}

// claim returns the entry of a call that the flow is starting, and whether it has done so before.
func (r *Run) claim(name string) (c *entry, again bool) {
	c, s, err := r.archive.find(name, 0)
	r.err = cmp.Or(r.err, err)
	if c == nil {
		c = r.entry(name)
	} else {
		*s |= slotStarted
	}
	again = c.started
	c.started = true
	return c, again
}

// clearStarted readies the history for another play of its flow.
func (h *history) clearStarted() {
	for _, c := range h.calls {
		c.started = false
	}
	if h.archive != nil {
		h.archive.clearStarted()
	}
}
