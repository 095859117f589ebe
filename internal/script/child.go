package script

import (
	"bufio"
	"encoding/json"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// childName is the argv[0] that turns any binary that imports this package
	// into the child of a VM.
	childName = "lapwing-script"

	watchEvery = 100 * time.Millisecond

	// cpuGrace is how long an overdue script has to reach a point where the engine
	// can say where it is.
	cpuGrace = 200 * time.Millisecond

	// ownMemory is room for what the engine does not count: its stack, and ours.
	ownMemory = 512 << 20
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == childName {
		c := &child{replies: bufio.NewWriterSize(os.Stdout, pipeBuffer)}
		c.serve(bufio.NewReaderSize(os.Stdin, pipeBuffer))
		syscall.Exit(0) // os.Exit would run the host binary's race and coverage hooks
	}
}

// A child runs one script for a VM. It meets every limit by ending the process,
// which leaves the script nothing to catch.
type child struct {
	setup
	engine *engine
	output []byte // frames of the turn in progress

	turns   int64
	running atomic.Int64 // the turn in progress, or 0
	overdue atomic.Int64 // a turn that has used up its CPU time

	mu      sync.Mutex
	replies *bufio.Writer
}

// serve answers requests until the parent hangs up.
func (c *child) serve(requests *bufio.Reader) {
	var messages [][]byte
	for {
		kind, payload, err := readFrame(requests)
		if err != nil {
			return
		}
		switch kind {
		case frameMessage:
			messages = append(messages, payload)
			continue
		case frameLoad:
			if json.Unmarshal(payload, &c.setup) != nil {
				return
			}
			go c.watch()
			c.engine = newEngine(c, c.Limits.Memory)
			c.turn(func() {
				c.engine.run("prelude.js", messages[0])
				c.engine.run(programName, messages[1])
			})
		case frameDeliver:
			for _, message := range messages {
				c.turn(func() { c.engine.deliver(message) })
			}
		case frameUnhandled:
			c.turn(func() {
				for _, f := range c.engine.unhandled(problemsShown) {
					c.output = appendFrame(c.output, frameRejection, encode(f))
				}
			})
		}
		messages = nil
		c.mu.Lock()
		c.conclude(frameDone, nil)
		c.mu.Unlock()
	}
}

// turn does work that the limits apply to as a whole. Its output counts only if
// it finishes.
func (c *child) turn(work func()) {
	c.turns++
	c.running.Store(c.turns)
	work()
	c.running.Store(0)
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = c.replies.Write(c.output)
	c.output = c.output[:0]
}

// conclude ends a reply. Errors in writing mean that the parent is gone, which
// the next read finds out.
func (c *child) conclude(kind frameKind, payload []byte) {
	_, _ = c.replies.Write(appendFrame(nil, kind, payload))
	_ = c.replies.Flush()
}

func (c *child) send(message []byte) {
	if len(c.output)+frameHeader+len(message) > c.Limits.Output {
		c.engine.halt(outputLimit)
	}
	c.output = appendFrame(c.output, frameMessage, message)
}

func (c *child) isOverdue() bool { return c.overdue.Load() == c.turns }

func (c *child) fail(f failure) {
	c.mu.Lock()
	c.conclude(frameFailed, encode(f))
	syscall.Exit(1)
}

// watch enforces what the engine cannot: some of its loops never look up, and it
// does not count its stack as memory.
func (c *child) watch() {
	var turn int64
	var began time.Duration
	for range time.Tick(watchEvery) {
		if os.Getppid() != c.Parent {
			syscall.Exit(1)
		}
		if now := c.running.Load(); now != turn || now == 0 {
			turn, began = now, cpuTime()
			continue
		}
		switch over := cpuTime() - began - c.Limits.CPU; {
		case over > cpuGrace:
			c.fail(failure{Limit: cpuLimit})
		case over > 0:
			c.overdue.Store(turn)
		case resident(os.Getpid()) > 2*c.Limits.Memory+ownMemory:
			c.fail(failure{Limit: memoryLimit})
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
