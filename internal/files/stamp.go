package files

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A Stamp changes whenever a file does: a program can keep a file's size and
// modification time, but only the kernel sets its change time. Stamps are stored
// under the names of these fields.
type Stamp struct {
	Size, Modified, Changed int64 // the times are in Unix nanoseconds
	Inode                   uint64
	Mode                    uint32 // as stat(2) gives it
}

// StampAt stamps a name in the open folder dir, or in unix.AT_FDCWD. It does not follow a link.
func StampAt(dir int, name string) (Stamp, error) {
	return stampAt(dir, name, unix.AT_SYMLINK_NOFOLLOW)
}

// StampTarget stamps a file, or the one that a link leads to.
func StampTarget(path string) (Stamp, error) {
	stamp, err := stampAt(unix.AT_FDCWD, path, 0)
	if err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return stamp, nil
}

func stampAt(dir int, name string, flags int) (Stamp, error) {
	var st unix.Stat_t
	if err := retry(func() error { return unix.Fstatat(dir, name, &st, flags) }); err != nil {
		return Stamp{}, err
	}
	return Stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), st.Ino, uint32(st.Mode)}, nil //nolint:unconvert // narrower on darwin
}

// Is reports whether the file is of a kind, such as unix.S_IFDIR.
func (s Stamp) Is(kind uint32) bool { return s.Mode&unix.S_IFMT == kind }

// SettlesAt returns when any further write must change the stamp. File times
// move in ticks, so a second write within one tick leaves them the same.
func (s Stamp) SettlesAt() time.Time {
	tick := 12 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 { // a file system that counts in seconds, or in twos
		tick += 2 * time.Second
	}
	return time.Unix(0, s.Changed).Add(tick)
}

// OpenFolderAt opens a folder in the open folder dir, with any further flags. The result is called path.
func OpenFolderAt(dir int, name, path string, flags int) (*os.File, error) {
	var opened int
	err := retry(func() (err error) {
		opened, err = unix.Openat(dir, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC|flags, 0)
		return err
	})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(opened), path), nil
}

// retry repeats a system call that a signal interrupted, as happens on network
// and FUSE file systems.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
