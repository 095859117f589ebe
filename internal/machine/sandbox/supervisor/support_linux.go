package supervisor

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Support says why the parts of a Broker cannot work on this machine. Nil means that one can.
type Support struct {
	Files   error // without which there is no Broker at all
	Sockets error
	// Borrowing is of the command's sockets. Without it the Broker has to make them.
	Borrowing error
}

// BrokerSupport tries what a Broker needs. Containers forbid some of it.
var BrokerSupport = sync.OnceValue(func() Support {
	if err := tryFiles(); err != nil {
		return Support{Files: err, Sockets: err, Borrowing: err}
	}
	return Support{Sockets: trySockets(), Borrowing: tryBorrowing()}
})

func tryFiles() error {
	if auditArch == 0 {
		return errors.New("there is no system call filter for " + runtime.GOARCH)
	}
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if level := strings.TrimSpace(string(scope)); level > "1" {
		return errors.New("kernel.yama.ptrace_scope is " + level)
	}
	self := call{notification: notification{tid: int32(os.Getpid())}}
	if err := self.transfer(unix.ProcessVMReadv, uint64(uintptr(unsafe.Pointer(&auditArch))), make([]byte, 1)); err != nil {
		return os.NewSyscallError("process_vm_readv", err)
	}
	root, err := unix.Openat2(unix.AT_FDCWD, "/", &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC})
	if err != nil {
		return os.NewSyscallError("openat2", err)
	}
	_ = unix.Close(root)
	return onSpareThread(func() error {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return os.NewSyscallError("prctl", err)
		}
		listener, err := installFilter(nil, 0)
		if errors.Is(err, unix.EBUSY) {
			return errors.New("another program supervises Lapwing's system calls")
		}
		if err != nil {
			return err
		}
		return unix.Close(listener)
	})
}

func tryBorrowing() error {
	self, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	defer func() { _ = unix.Close(self) }()
	copied, err := unix.PidfdGetfd(self, self, 0)
	if err != nil {
		return os.NewSyscallError("pidfd_getfd", err)
	}
	return unix.Close(copied)
}

func trySockets() error {
	if _, err := serversOnPort(true, 1); err != nil {
		return fmt.Errorf("list TCP sockets: %w", err)
	}
	if _, err := unixServers(unix.SOCK_STREAM); err != nil {
		return fmt.Errorf("list Unix sockets: %w", err)
	}
	return nil
}
