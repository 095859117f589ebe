package web

import (
	"fmt"
	"slices"
	"sync"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/home"
	"github.com/lapwing/lapwing/internal/journal"
)

// The cache drops the runs that were asked for least lately until it is within both limits.
const (
	maxRuns  = 256
	maxBytes = 64 << 20
)

// A cache keeps what has been read of the journal, so that a request reads only what is new.
type cache struct {
	home *home.Home

	mu       sync.Mutex
	revision int64 // of the journal, when the list was read
	list     []engine.Summary
	recent   []*slot // the latest last
}

// A slot is a run's place in the cache.
type slot struct {
	id      string
	created int64 // tells it from a later run of the same id
	bytes   int   // cache.mu guards it

	mu  sync.Mutex
	run *run
}

func newCache(h *home.Home) *cache { return &cache{home: h, revision: -1} }

// all returns every run, oldest first. The caller does not change them.
func (c *cache) all() ([]engine.Summary, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	revision, err := c.home.Journal.Revision()
	if err != nil {
		return nil, err
	}
	// An owner that dies commits nothing.
	orphaned := func(s engine.Summary) bool { return s.State == engine.Running && !c.home.Journal.Owned(s.ID) }
	if revision != c.revision || slices.ContainsFunc(c.list, orphaned) {
		list, err := c.home.Engine.List("")
		if err != nil {
			return nil, err
		}
		slices.Reverse(list)
		c.revision, c.list = revision, list
	}
	return c.list, nil
}

// with brings the run of that id up to date, and lends it to use.
func (c *cache) with(id string, use func(*run) error) error {
	list, err := c.all()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(list, func(s engine.Summary) bool { return s.ID == id })
	if i < 0 {
		return fmt.Errorf("%w: %s", journal.ErrNotFound, id)
	}
	return c.lend(list[i], use)
}

func (c *cache) lend(summary engine.Summary, use func(*run) error) (err error) {
	s := c.slot(summary)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.run == nil {
		s.run = newRun(c.home.Engine, s.id)
	}
	if s.run.Status, err = s.run.follower.Status(); err != nil {
		s.run = nil
		return err
	}
	c.weigh(s, s.run.bytes)
	return use(s.run)
}

func (c *cache) slot(summary engine.Summary) *slot {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := &slot{id: summary.ID, created: summary.Created}
	if i := slices.IndexFunc(c.recent, func(s *slot) bool { return s.id == found.id && s.created == found.created }); i >= 0 {
		found = c.recent[i]
		c.recent = slices.Delete(c.recent, i, i+1)
	}
	c.recent = append(c.recent, found)
	return found
}

// weigh notes a slot's size, and makes room. The latest run stays whatever it weighs.
func (c *cache) weigh(s *slot, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.bytes = bytes
	total := 0
	for _, s := range c.recent {
		total += s.bytes
	}
	for len(c.recent) > maxRuns || len(c.recent) > 1 && total > maxBytes {
		total -= c.recent[0].bytes
		c.recent = slices.Delete(c.recent, 0, 1)
	}
}
