// Package sim plays the real engine and flows on a simulated clock, disk and
// network. A seed makes a tree of jobs (job.go) and the faults that strike it
// (fault.go). The world keeps its own account of what happened, and audit.go
// holds the engine to that. docs/internals/simulation.md says what is real and what is not.
package sim

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
)

// root is the id of the run under test.
const root = "r"

// maxVisits is how often a run may stop before it is taken to be going nowhere.
const maxVisits = 300

// A Scenario decides everything in one history.
type Scenario struct {
	seed uint64
	job  *job
	weather
}

// New makes a scenario from a seed. Its top-level run has the flow given, or any if that is empty.
func New(seed uint64, flow string) Scenario {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	more := generator{rand.New(rand.NewPCG(seed, 1))}
	job := g.tree(flow)
	s := Scenario{seed, job, g.weather(job)}
	s.troubles = append(s.troubles, some(more, 4, vagueError, actsAndErrs)...)
	if job.isPlan() {
		more.varyPlan(job)
		s.troubles = append(s.troubles, some(more, 3, refusal, actsAndErrs)...)
		more.repeatInChildren(job)
	}
	return s
}

// CrashAt is s with no fault of the disk but a crash at each of some writes, before or after it lands.
func (s Scenario) CrashAt(landed map[int]bool) Scenario {
	s.strikes = map[int]strike{}
	for write, landed := range landed {
		s.strikes[write] = strike{crash, landed}
	}
	return s
}

// FreezeAt is s with no fault of the disk but an owner that freezes at a write.
func (s Scenario) FreezeAt(write int, landed bool) Scenario {
	s.strikes = map[int]strike{write: {freeze, landed}}
	return s
}

// A world is all that outlasts a process: the disk, the receivers, the workspaces
// and the person. One lock guards it, and nothing sleeps with that held.
type world struct {
	Scenario
	mu sync.Mutex
	disk
	shop
	audit
	trees  map[string]*tree // by the run that each is the workspace of
	struck map[Fault]bool

	visits, processes int
	skew              time.Duration  // of the time of day
	afoot             sync.WaitGroup // processes, and requests on their way
}

// Play takes a scenario to its end. With GOMAXPROCS at 1, it does so the same way each time.
func Play(t *testing.T, s Scenario) History {
	w := &world{Scenario: s, disk: newDisk(), shop: newShop(), audit: newAudit(), trees: map[string]*tree{}, struck: map[Fault]bool{}}
	synctest.Test(t, func(t *testing.T) {
		err := w.play(t.Context())
		w.afoot.Wait()
		time.Sleep(time.Second) // the bundler leaves a goroutine asleep
		w.complaints = append(w.complaints, err)
	})
	return w.history()
}

func (w *world) play(ctx context.Context) error {
	for ; w.visits < maxVisits && len(w.complaints) == 0; w.visits++ {
		w.tamper()
		onlooker := w.boot().engine()
		s, err := onlooker.Status(root)
		if errors.Is(err, journal.ErrNotFound) {
			w.visit(w.create)
			continue
		} else if err != nil {
			return err
		}
		if err := checkSkim(onlooker, s); err != nil {
			return err
		}
		over := s.State == engine.Succeeded || s.State == engine.Failed && !w.willRepair()
		if over || s.State == engine.Failed || len(s.Requests) > 0 {
			if w.waitForQuiet() { // a process that woke may have moved the run on
				continue
			}
		}
		if over || w.roll(4, "replay", w.visits) == 0 {
			if _, err := onlooker.Replay(root); err != nil {
				return err
			}
		}
		if over {
			w.settle(s)
			return nil
		}
		w.visit(func(e *engine.Engine) error { return w.attend(ctx, e, s) })
	}
	if w.visits == maxVisits {
		return errors.New("the run does not end")
	}
	return nil
}

// checkSkim holds a status, which comes from a skim, to that which all the records give.
func checkSkim(e *engine.Engine, skimmed engine.Status) error {
	whole, err := e.Follow(root, func(string, engine.Record) {}).Status()
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(skimmed, whole) {
		return fmt.Errorf("a skim gives %+v, and the whole journal %+v", skimmed, whole)
	}
	return nil
}

// waitForQuiet lets all that is under way arrive, and reports whether that changed the journal.
func (w *world) waitForQuiet() bool {
	before := len(w.log)
	w.afoot.Wait()
	return len(w.log) > before
}

// visit gives a command a process of its own, and returns when that ends or freezes.
func (w *world) visit(command func(*engine.Engine) error) {
	p := w.boot()
	w.afoot.Go(func() { p.exit(command(p.engine())) })
	<-p.silent
	if p.jostled { // by an owner that woke in time to keep its run
		w.waitForQuiet()
	} else if p.harmed {
		time.Sleep(w.jitter(12*time.Second, "boot", p.n))
	}
}

// roll returns a number below n that depends only on the seed and key, and not on who rolled before.
func (s Scenario) roll(n int64, key ...any) int64 {
	h := fnv.New64a()
	_, _ = fmt.Fprintln(h, key...) // a hash takes every write
	return int64(rand.NewPCG(s.seed, h.Sum64()).Uint64() % uint64(n))
}

// jitter is a roll of a span. Goroutines that each sleep for their own wake one at a time.
func (s Scenario) jitter(limit time.Duration, key ...any) time.Duration {
	return 1 + time.Duration(s.roll(int64(limit), key...))
}
