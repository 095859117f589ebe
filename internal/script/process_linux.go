package script

import (
	"fmt"
	"os"
	"syscall"
)

// executable names this binary even after it was replaced or deleted.
func executable() (string, error) { return "/proc/self/exe", nil }

// boundToThread has a child killed when the thread that started it ends.
func boundToThread() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// resident returns the bytes of memory that a process holds, or 0 if it is gone.
func resident(pid int) int64 {
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, pages int64
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	return pages * int64(os.Getpagesize())
}
