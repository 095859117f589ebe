package sim_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/lapwing/lapwing/internal/engine/sim"
)

var seeds = flag.Uint64("seeds", 1, "how many times the default number of seeds to simulate")

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1) // runs that wake together then go in the same order each time
	m.Run()
}

func scenario(seed uint64, size int) func(*sim.Machine) sim.Scenario {
	root := generate(rand.New(rand.NewPCG(seed, uint64(size))), "", size)
	return func(m *sim.Machine) sim.Scenario { return newWorld(m, root, seed%4 == 3) }
}

// explore gives each seed a subtest, so -run 'TestCrashTwice/^17$' repeats a failure.
func explore(t *testing.T, count uint64, size, depth int) {
	for seed := range count * *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Logf("%d histories", sim.Explore(t, depth, scenario(seed, size)))
		})
	}
}

func TestNoCrash(t *testing.T)    { explore(t, 200, 12, 0) }
func TestCrashOnce(t *testing.T)  { explore(t, 8, 6, 1) }
func TestCrashTwice(t *testing.T) { explore(t, 4, 2, 2) }

func TestASeedGivesOneHistory(t *testing.T) {
	for seed := range 10 * *seeds {
		crashes := []sim.Crash{{Write: 9, Landed: true}, {Write: 15}}
		first, second := sim.Play(t, crashes, scenario(seed, 8)), sim.Play(t, crashes, scenario(seed, 8))
		if first.String() != second.String() {
			t.Errorf("seed %d gave two histories:\n%s\n%s", seed, first, second)
		}
	}
}
