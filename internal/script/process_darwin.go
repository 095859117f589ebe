package script

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

func executable() (string, error) { return os.Executable() }

// boundToThread can do no more here than leave a child in its parent's process
// group, so that what is sent to the group reaches both.
func boundToThread() *syscall.SysProcAttr { return nil }

// resident returns the bytes of memory that a process holds, or 0 if it is gone.
func resident(pid int) int64 {
	out, _ := exec.Command("/bin/ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	kibibytes, _ := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	return kibibytes << 10
}
