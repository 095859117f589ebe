package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/machine/sandbox/supervisor"
)

// prepareOverlays lays out an overlay for each cache and for each mount that asks for one,
// adds it to the view, and returns the overlays' folders.
func (l *launch) prepareOverlays(v view, caches []string) (overlays []string, err error) {
	add := func(path, lower, dir string) error {
		v.show(path, filepath.Join(dir, "merged"), writable)
		overlays = append(overlays, dir)
		return l.layOutOverlay(dir, lower)
	}
	all := filepath.Join(l.slot, "overlays")
	if err := discardAfterReboot(all); err != nil {
		return nil, err
	}
	for _, cache := range caches {
		if err := add(cache, cache, filepath.Join(all, nameFor(cache))); err != nil {
			return nil, err
		}
	}
	for _, m := range l.box.policy.Mounts {
		if m.Overlay == "" || v.layout[m.Path] != writable {
			continue
		}
		if l.box.noOverlays.Load() {
			v.layout[m.Path] = readOnly
			continue
		}
		dir, err := l.takeSlot(m.Overlay)
		if err != nil {
			return nil, err
		}
		if err := add(m.Path, m.Source, dir); err != nil {
			return nil, err
		}
	}
	return overlays, nil
}

// layOutOverlay makes in dir what the mounter needs for an overlay on the folder lower.
func (l *launch) layOutOverlay(dir, lower string) error {
	// A volatile mount leaves a work folder that refuses the next one.
	work := filepath.Join(dir, "work")
	l.addCleanup(func() error { return Discard(work) })
	err := Discard(work)
	for _, name := range []string{"upper", "work", "merged"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, name), 0o700))
	}
	if err != nil {
		return err
	}
	if err := os.Symlink(lower, filepath.Join(dir, "lower")); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// discardAfterReboot empties dir if the machine has restarted since it was last
// used: a volatile overlay ignores fsync, so its files may be half written.
func discardAfterReboot(dir string) error {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	stamp := filepath.Join(dir, "boot")
	if string(boot) == readText(stamp) {
		return nil
	}
	return errors.Join(Discard(dir), os.MkdirAll(dir, 0o700), os.WriteFile(stamp, boot, 0o600))
}

// startThroughMounter makes the launch run args, after mounting any overlays. If
// that proves impossible, the Box moves its caches instead from then on.
func (l *launch) startThroughMounter(overlays, args []string) {
	if len(overlays) == 0 {
		l.cmd.Path = args[0]
		l.cmd.Args = args
		return
	}
	l.cmd.Args = slices.Concat([]string{supervisor.MounterName}, overlays, []string{"--"}, args)
	attr := l.cmd.SysProcAttr
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	// An overlay does its copying with the powers of whoever mounted it.
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN}
	l.addCleanup(func() error {
		if state := l.cmd.ProcessState; state == nil || state.ExitCode() == supervisor.MountFailedCode {
			l.box.noOverlays.Store(true)
		}
		return nil
	})
}
