package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// due holds p back until the time that the journal has for it, if that is still to come.
func (r *Run) due(p *Pending) bool {
	if p.entry.wake == 0 {
		return true
	}
	wake := time.UnixMilli(p.entry.wake)
	if !r.now().Before(wake) {
		return true
	}
	r.wakeAt(p, wake)
	return false
}

func (r *Run) wakeAt(p *Pending, wake time.Time) {
	wait := time.Until(wake) + time.Duration(p.n) // calls that fall due together go in the order that they were started
	if r.replaying() {
		wait = Unlimited
	}
	r.timers[p] = time.AfterFunc(wait, func() {
		r.post(func() {
			if r.timers[p] != nil {
				delete(r.timers, p)
				r.todo = append(r.todo, p)
			}
		})
	})
}

// waking reports whether a timer is running that the run must stay awake for.
func (r *Run) waking() bool {
	for p := range r.timers {
		if !p.parks() {
			return !r.replaying()
		}
	}
	return false
}

// timed returns the calls that wait for a time, the soonest first.
func (r *Run) timed() []*Pending {
	return slices.SortedFunc(maps.Keys(r.timers), func(a, b *Pending) int {
		return cmp.Or(a.wake().Compare(b.wake()), cmp.Compare(a.Name, b.Name))
	})
}

func (p *Pending) parks() bool { return p.entry.park || p.entry.child != nil }

func (p *Pending) wake() time.Time {
	if child := p.entry.child; child != nil {
		return child.outcome.Wake
	}
	return time.UnixMilli(p.entry.wake)
}

// backoff is the pause after a call's nth fault. It stops growing at about 17 minutes.
func backoff(n int) time.Duration { return 500 * time.Millisecond << min(n, 11) }
