package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/runner"
)

// Crash has another process drive the run in dir, and sends that SIGKILL once the agent has written its new test.
func (p Project) Crash(ctx context.Context, id, dir string) (pid int, err error) {
	driver, err := runner.DetachedCommand("resume", id)
	if err != nil {
		return 0, err
	}
	driver.SysProcAttr = nil // it must not outlive the demo's terminal
	var said strings.Builder
	driver.Stderr = &said
	if err := driver.Start(); err != nil {
		return 0, err
	}
	ended := make(chan struct{})
	go func() {
		_ = driver.Wait() // it is meant to die
		close(ended)
	}()
	defer func() {
		_ = driver.Process.Kill() // the only error is that it has ended
		<-ended
	}()

	const interval = 20 * time.Millisecond
	for {
		if test, err := os.Stat(filepath.Join(dir, p.NewTest)); err == nil && test.Size() > 0 {
			return driver.Process.Pid, nil
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-ended:
			return 0, fmt.Errorf("the run stopped before it could be killed:\n%s", &said)
		}
	}
}
