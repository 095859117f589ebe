package sim_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/testkit/sim"
)

var (
	histories = flag.Int("histories", 1500, "how many distinct histories TestHistories plays")
	firstSeed = flag.Uint64("seed", 0, "the seed that it starts from")
	onlyFlow  = flag.String("flow", "", "the flow of its top-level runs, if not all")
	plans     = flag.Uint64("plans", 0, "give one seed in `N` a plan, or a task of lapwing do, as well as the few that have one anyway")
)

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1) // goroutines that wake together then go in the same order each time
	debug.SetGCPercent(800)
	m.Run()
}

func again(seed uint64, flow string) string {
	return fmt.Sprintf("go test ./internal/testkit/sim -run TestHistories -histories 1 -seed %d -flow=%s -v", seed, flow)
}

// playOrPanic names the seed of a history that waits without end, before its clock's ticks have used up the machine's memory.
func playOrPanic(t *testing.T, seed uint64, flow string) sim.History {
	const longest = time.Minute
	watchdog := time.AfterFunc(longest, func() {
		debug.SetTraceback("all")
		panic("a history does not end. To play it again: " + again(seed, flow))
	})
	defer watchdog.Stop()
	return sim.Play(t, sim.New(seed, flow))
}

// A tally counts distinct histories, and those in which each flow ran and each fault struck.
type tally struct {
	seen   map[[sha256.Size]byte]bool
	counts map[string]int
}

func play(t *testing.T, n int, seed uint64, flow string) tally {
	all, first, broken := tally{map[[sha256.Size]byte]bool{}, map[string]int{}}, seed, 0
	for ; len(all.seen) < n; seed++ {
		flow := flow
		if flow == "" && *plans > 0 && seed%*plans == 0 {
			flow = []string{"plan", "plan", "plan", "do"}[seed / *plans % 4]
		}
		h := playOrPanic(t, seed, flow)
		if h.Err != nil {
			t.Errorf("\n%s\nbroken: %v\nTo play it again: %s", h, h.Err, again(seed, flow))
			broken++
			if broken > n/10_000 { // a long run goes on past the first few
				t.FailNow()
			}
		} else if n == 1 {
			t.Logf("\n%s", h)
		}
		if digest := h.Digest(); !all.seen[digest] {
			all.seen[digest] = true
			for _, flow := range h.Flows {
				all.counts["flow:  "+flow]++
			}
			for _, fault := range h.Struck {
				all.counts["fault: "+string(fault)]++
			}
		}
	}
	var report strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all.counts)) {
		fmt.Fprintf(&report, "%7d %s\n", all.counts[name], name)
	}
	t.Logf("%d distinct histories from %d seeds, of which\n%s", n, seed-first, &report)
	return all
}

func (all tally) need(t *testing.T, kind string, names ...string) {
	for _, name := range names {
		if all.counts[kind+name] == 0 {
			t.Errorf("no history had the %s%s", kind, name)
		}
	}
}

func TestHistories(t *testing.T) {
	all := play(t, *histories, *firstSeed, *onlyFlow)
	if *histories < 1500 || *onlyFlow != "" {
		return
	}
	for _, fault := range sim.Faults {
		all.need(t, "fault: ", string(fault))
	}
	all.need(t, "flow:  ", "calls", "loop", "agent", "graph", "deputy", "merge queue", "agent in loop", "loop in loop", "agent in agent", "loop in graph")
}

// Plans are too rare among the others for a short run to meet many.
func TestPlans(t *testing.T) {
	play(t, 40, 0, "plan").need(t, "flow:  ", "plan in plan", "agent in plan", "loop in plan",
		"preview", "further list", "struck effect", "repair of plan", "retry in doubt", "child that goes on")
	play(t, 10, 0, "do").need(t, "flow:  ", "preview", "deputy", "repair of do")
}

// A replay once disagreed with these: over a time budget that had since been raised,
// a key that had since grown old, and a deputy that had failed when time ran out.
func TestSeedsThatOnceFailed(t *testing.T) {
	for _, seed := range []uint64{77791, 81084, 94157, 98765, 109897, 111671, 113783, 114905} {
		play(t, 1, seed, "")
	}
	play(t, 1, 1112, "plan")  // a second repair took a child that had only been checked for one that had begun
	play(t, 1, 6048, "plan")  // a replay priced an effect that was waiting for an entry
	play(t, 1, 16032, "plan") // a second repair overlooked an effect that a lookup had found
	play(t, 1, 29584, "plan") // a child whose effect a person had confirmed, with no receipt, was started afresh
	play(t, 1, 53700, "plan") // a retry that lacked budget kept its turn after its run had stopped
	play(t, 1, 1191, "")      // after a failed write, a rule that could not read its fact was asked without end
	play(t, 1, 183, "plan")   // after a failed write, a denial took the lock on the turns twice
}

// crashEverywhere follows the crashes so far with one at every later write, both before and after it lands.
func crashEverywhere(t *testing.T, s sim.Scenario, crashes map[int]bool, first, more int) {
	h := sim.Play(t, s.CrashAt(crashes))
	if h.Err != nil {
		t.Fatalf("\n%s\nbroken: %v\nwith crashes at the writes %v", h, h.Err, crashes)
	}
	for write := first; write <= h.Writes && more > 0; write++ {
		for _, crashes[write] = range []bool{false, true} {
			crashEverywhere(t, s, crashes, write+1, more-1)
		}
		delete(crashes, write)
	}
}

func TestCrashAtEveryWrite(t *testing.T) {
	for _, flow := range []string{"calls", "loop", "agent", "graph"} {
		for seed, played := uint64(0), 0; played < 3; seed++ {
			if s := sim.New(seed, flow); sim.Play(t, s.CrashAt(nil)).Writes <= 30 {
				played++
				t.Run(fmt.Sprint(flow, seed), func(t *testing.T) { crashEverywhere(t, s, map[int]bool{}, 1, 1) })
			}
		}
	}
}

func TestCrashAgainDuringRecovery(t *testing.T) {
	for seed, played := uint64(0), 0; played < 2; seed++ {
		s := sim.New(seed, "calls")
		if h := sim.Play(t, s.CrashAt(nil)); h.Writes <= 9 && strings.Count(h.String(), "intent") > 1 {
			played++
			t.Run(fmt.Sprint(seed), func(t *testing.T) { crashEverywhere(t, s, map[int]bool{}, 1, 2) })
		}
	}
}

func TestFreezeAtEveryWrite(t *testing.T) {
	for seed, played := uint64(0), 0; played < 6; seed++ {
		s := sim.New(seed, "calls")
		calm := sim.Play(t, s.CrashAt(nil))
		if calm.Writes > 25 || !slices.Contains(calm.Flows, "calls in calls") {
			continue
		}
		played++
		for i := range 2 * calm.Writes {
			if h := sim.Play(t, s.FreezeAt(1+i/2, i%2 == 1)); h.Err != nil {
				t.Fatalf("\n%s\nbroken: %v\nwith seed %d frozen at write %d", h, h.Err, seed, 1+i/2)
			}
		}
	}
}

func TestASeedGivesOneHistory(t *testing.T) {
	for _, flow := range sim.Flows {
		seeds := *histories / 50
		if flow == "plan" || flow == "do" {
			seeds /= 10
		}
		for seed := range uint64(seeds) {
			first, second := sim.Play(t, sim.New(seed, flow)).String(), sim.Play(t, sim.New(seed, flow)).String()
			if first != second {
				t.Errorf("two histories from %s\n%s\n%s", again(seed, flow), first, second)
			}
		}
	}
}
