package protect

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// asideSuffix ends the name of what was refused but is in no snapshot.
	asideSuffix = ".refused"
	maxPeek     = 4 << 20
	maxKept     = 256 << 20
)

// A stamp changes whenever a file does: a program can keep a file's size and
// modification time, but only the kernel sets its change time. That of a
// missing file is zero.
type stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
	Mode                    uint32
}

func stampAt(dir int, name string) stamp {
	var st unix.Stat_t
	err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return stamp{}
	}
	return stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), st.Ino, uint32(st.Mode)} //nolint:unconvert // narrower on darwin
}

func stampOf(file string) stamp { return stampAt(unix.AT_FDCWD, file) }

func (s stamp) is(kind uint32) bool { return s.Mode&unix.S_IFMT == kind }

// settlesAt returns when any further write must change the stamp. File times
// move in ticks, so a second write within one tick leaves them the same.
func (s stamp) settlesAt() time.Time {
	tick := 12 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 { // a file system that counts in seconds, or in twos
		tick += 2 * time.Second
	}
	return time.Unix(0, s.Changed).Add(tick)
}

// settle waits out the tick in which s was made.
func (s stamp) settle(ctx context.Context) error {
	select {
	case <-time.After(min(time.Until(s.settlesAt()), 3*time.Second)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// readAtMost reads a regular file, and does not block if it finds a FIFO.
func readAtMost(file string, limit int64) ([]byte, error) {
	f, err := os.OpenFile(file, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(err, fmt.Errorf("%s is not a regular file", file))
	}
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err == nil && int64(len(data)) > limit {
		err = fmt.Errorf("%s is over %d MiB; name it in editable to leave it unprotected", file, limit>>20)
	}
	return data, err
}

// peek returns a file's text, and whether that is all of it or the file is binary.
func peek(top, file string) (string, bool) {
	data, err := readAtMost(absolute(top, file), maxPeek)
	return string(data), err == nil || strings.Contains(string(data), "\x00")
}

// contentOf returns a file's bytes, or a symlink's target.
func contentOf(file string, s stamp) ([]byte, error) {
	if s.is(unix.S_IFLNK) {
		target, err := os.Readlink(file)
		return []byte(target), err
	}
	return readAtMost(file, maxKept)
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// inRoot confines work to a folder, since the agent may have left symlinks that lead out of it.
func inRoot(folder string, work func(*os.Root) error) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	return errors.Join(work(root), root.Close())
}

// asideName is hidden and has no known extension, so that no tool reads it.
func asideName(file string) string { return path.Join(path.Dir(file), "."+path.Base(file)+asideSuffix) }

// setAside renames what no snapshot holds, rather than lose it. It replaces
// what was last set aside under that name.
func setAside(base, file string) error {
	return inRoot(base, func(root *os.Root) error {
		if _, err := root.Lstat(file); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return errors.Join(root.RemoveAll(asideName(file)), root.Rename(file, asideName(file)))
	})
}

// bringBack undoes setAside, if there is anything to bring back.
func bringBack(top, file string) error {
	if filepath.IsAbs(file) {
		top, file = filepath.Split(file)
	}
	if stampOf(filepath.Join(top, asideName(file))) == (stamp{}) {
		return nil
	}
	return inRoot(top, func(root *os.Root) error {
		return errors.Join(root.RemoveAll(file), root.Rename(asideName(file), file))
	})
}

// create writes a file or symlink where there is none, whole or not at all.
func create(base, file string, data []byte, s stamp) error {
	return inRoot(base, func(root *os.Root) error {
		if err := root.MkdirAll(path.Dir(file), 0o755); err != nil {
			return err
		}
		if s.is(unix.S_IFLNK) {
			return root.Symlink(string(data), file)
		}
		temp := asideName(file + ".new")
		return errors.Join(root.RemoveAll(temp), root.WriteFile(temp, data, 0o600), root.Chmod(temp, fs.FileMode(s.Mode).Perm()), root.Rename(temp, file))
	})
}

// openFolder opens a folder within another, or returns nil.
func openFolder(parent int, name string) *os.File {
	for {
		fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), name)
		} else if !errors.Is(err, unix.EINTR) {
			return nil
		}
	}
}

// inParallel maps items on all cores.
func inParallel[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	var workers sync.WaitGroup
	var next atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(items)); i = next.Add(1) - 1 {
				results[i] = f(items[i])
			}
		})
	}
	workers.Wait()
	return results
}

// list returns the names in a folder, or none if it cannot be read.
func list(folder string) []string {
	f := openFolder(unix.AT_FDCWD, folder)
	if f == nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	names, _ := f.Readdirnames(0)
	return names
}

// glob returns the paths in a folder whose names match, each with the folder before it.
func glob(folder, pattern string) (paths []string) {
	patterns := parsePatterns(pattern)
	for _, name := range list(folder) {
		if _, ok := match(patterns, []string{name}); ok {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}
