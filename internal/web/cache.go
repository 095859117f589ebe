package web

import (
	"slices"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/runner"
)

// The cache drops the runs that were asked for least lately until it is within both limits.
// One that a page is watching is not dropped for its size, or it would be read anew each second.
const (
	maxRuns  = 256
	maxBytes = 64 << 20
	watched  = 30 * time.Second
)

// A cache keeps what has been read of the journal, so that a request reads only what is new.
type cache struct {
	runner *runner.Runner

	mu       sync.Mutex
	revision int64 // of the journal, when the list was read
	list     []engine.Summary
	recent   []*slot // the latest last
}

// A depth says how much of a long run is read. A skim is quick, and only lists of its calls and records need more.
type depth bool

const (
	skimmed depth = false
	whole   depth = true
)

// A slot is a run's place in the cache.
type slot struct {
	start string // its first record, which a later run of the same id does not share
	depth depth
	bytes int // cache.mu guards these two
	asked time.Time

	mu  sync.Mutex
	run *run
}

func newCache(h *runner.Runner) *cache { return &cache{runner: h, revision: -1} }

// all returns every run, oldest first. The caller does not change them.
func (c *cache) all() ([]engine.Summary, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	revision, err := c.runner.Journal.Revision()
	if err != nil {
		return nil, err
	}
	// An owner that dies commits nothing.
	orphaned := func(s engine.Summary) bool { return s.State == engine.Running && !c.runner.Journal.Owned(s.ID) }
	if revision != c.revision || slices.ContainsFunc(c.list, orphaned) {
		list, err := c.runner.Engine.Relist("", c.list)
		if err != nil {
			return nil, err
		}
		slices.Reverse(list)
		c.revision, c.list = revision, list
	}
	return c.list, nil
}

// with brings the run of that id up to date, and lends it to use, which may ask in turn for a run beneath it.
func (c *cache) with(id string, d depth, use func(*run) error) error {
	start, err := c.runner.Journal.Record(id, 1)
	if err != nil {
		return err
	}
	skim := c.slot(string(start.Body), skimmed)
	skim.mu.Lock()
	if err := c.refresh(id, skim); err != nil {
		skim.mu.Unlock()
		return err
	}
	if d == skimmed || !skim.run.abridged { // the skim of a short run is all of it
		defer skim.mu.Unlock()
		return use(skim.run)
	}
	skim.mu.Unlock() // reading the rest takes long, and must not hold up the run's first view

	all := c.slot(string(start.Body), whole)
	all.mu.Lock()
	defer all.mu.Unlock()
	if err := c.refresh(id, all); err != nil {
		return err
	}
	return use(all.run)
}

// refresh reads what is new of a slot's run. The caller holds the slot.
func (c *cache) refresh(id string, s *slot) (err error) {
	if s.run == nil {
		s.run = newRun(c.runner.Engine, id, s.depth)
	}
	if s.run.Status, err = s.run.follower.Status(); err != nil {
		s.run = nil
		return err
	}
	c.weigh(s, s.run.bytes)
	return nil
}

func (c *cache) slot(start string, d depth) *slot {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := &slot{start: start, depth: d}
	if i := slices.IndexFunc(c.recent, func(s *slot) bool { return s.start == start && s.depth == d }); i >= 0 {
		found = c.recent[i]
		c.recent = slices.Delete(c.recent, i, i+1)
	}
	found.asked, c.recent = time.Now(), append(c.recent, found)
	return found
}

// weigh notes a slot's size, and makes room.
func (c *cache) weigh(s *slot, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.bytes = bytes
	total := 0
	for _, s := range c.recent {
		total += s.bytes
	}
	for len(c.recent) > maxRuns || len(c.recent) > 1 && total > maxBytes && time.Since(c.recent[0].asked) > watched {
		total -= c.recent[0].bytes
		c.recent = slices.Delete(c.recent, 0, 1)
	}
}
