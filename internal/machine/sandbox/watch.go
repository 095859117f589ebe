package sandbox

import (
	"os"
	"time"
)

// coverInterval is short because a secret lies open until the next look, and that costs only a stat for each file.
const coverInterval = 10 * time.Millisecond

// Exceeded says why the Box had to stop a command, and what to do about that. It is
// empty if it stopped none. It may be called after Close, and on a nil Box.
func (b *Box) Exceeded() string {
	if b == nil || b.exceeded.Load() == nil {
		return ""
	}
	return *b.exceeded.Load()
}

// watch kills the launch's command if it passes a limit, or if a file that is hidden from it comes
// to light. stop ends the watch, and returns what Exceeded would for this command.
func (l *launch) watch(mark string) (stop func() string) {
	if l.box == nil {
		return func() string { return "" }
	}
	root := l.cmd.Process.Pid
	usage := l.box.newUsageWatch(root)
	done := make(chan struct{})
	found := make(chan string, 1)
	go func() {
		defer close(found)
		if reason := l.awaitBreach(usage, done); reason != "" {
			l.box.exceeded.Store(&reason)
			_, _ = sweep(mark, root) // Run sweeps again, and reports any survivor
			found <- reason
		}
	}()
	return func() string {
		close(done)
		return <-found
	}
}

// awaitBreach returns the first reason to stop the command, or nothing once done is closed.
func (l *launch) awaitBreach(usage usageWatch, done <-chan struct{}) (reason string) {
	usageTicks := time.Tick(usageInterval)
	var coverTicks <-chan time.Time
	if len(l.covered) > 0 {
		coverTicks = time.Tick(coverInterval)
	}
	for reason == "" {
		select {
		case <-done:
			return ""
		case <-usageTicks:
			reason = usage.excess()
		case <-coverTicks:
			reason = l.uncovered()
		}
	}
	return reason
}

func (l *launch) uncovered() string {
	for path, before := range l.covered {
		if now, err := os.Lstat(path); err == nil && !os.SameFile(before, now) {
			return path + " was saved anew, which would have shown it what is withheld there; the next command finds that withheld again"
		}
	}
	return ""
}
