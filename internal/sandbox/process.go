package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

const (
	// killPatience bounds the wait for a process that KILL does not end: one
	// that became another user, or is stuck in the kernel.
	killPatience = 10 * time.Second
	pollInterval = 2 * time.Millisecond
)

// identity tells a process from a later one that was given the same id.
type identity struct {
	pid   int
	birth uint64
}

func (id identity) String() string { return strconv.Itoa(id.pid) }

// process is a living process.
type process struct {
	identity
	parent, session int
}

// family returns the processes that match, with everything known to descend from
// them: their children, and the members of sessions they lead. The calling
// process is never among them.
func family(match func(process) bool) ([]process, error) {
	all, err := processes()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var found []process
	below := map[int][]process{}
	seen := map[int]bool{os.Getpid(): true}
	add := func(p process) {
		if !seen[p.pid] {
			seen[p.pid] = true
			found = append(found, p)
		}
	}
	for _, p := range all {
		below[p.parent] = append(below[p.parent], p)
		below[p.session] = append(below[p.session], p)
		if match(p) {
			add(p)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, p := range below[found[i].pid] {
			if p.birth >= found[i].birth {
				add(p)
			}
		}
	}
	return found, nil
}

// signalAll signals those of ps that are still alive. On Linux FindProcess pins
// the process, so checking its birth afterwards rules out a reused id.
func signalAll(ps []process, sig syscall.Signal) {
	for _, p := range ps {
		handle, err := os.FindProcess(p.pid)
		if err != nil {
			continue
		}
		if now, ok := inspect(p.pid); ok && now.identity == p.identity {
			_ = handle.Signal(sig) // callers look again for survivors
		}
		_ = handle.Release()
	}
}
