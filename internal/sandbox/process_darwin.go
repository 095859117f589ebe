package sandbox

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// macOS hands orphans to launchd, so Run follows every command with a sweep.
const adoptsOrphans = false

func executable() (string, error) { return os.Executable() }

func becomeSupervisor() error { return nil }

func processes() ([]process, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	if err != nil {
		return nil, err
	}
	var all []process
	for i := range infos {
		if p, ok := describe(&infos[i]); ok {
			all = append(all, p)
		}
	}
	return all, nil
}

// inspect describes a process, if it is alive.
func inspect(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return describe(info)
}

func describe(info *unix.KinfoProc) (process, bool) {
	const zombie = 5 // SZOMB in sys/proc.h
	pid := int(info.Proc.P_pid)
	session, err := unix.Getsid(pid)
	return process{
		identity: identity{pid: pid, birth: uint64(info.Proc.P_starttime.Nano())},
		parent:   int(info.Eproc.Ppid),
		session:  session,
	}, err == nil && info.Proc.P_stat != zombie
}

// environment returns what a process was started with, if we may see it. Its
// arguments come first in the list.
func environment(pid int) []string {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return strings.Split(string(block), "\x00")
}
