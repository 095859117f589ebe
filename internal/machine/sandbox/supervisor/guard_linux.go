package supervisor

import (
	"io/fs"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
)

// Access is what a command may do with a path.
type Access int

// The kinds of Access.
const (
	ReadOnly Access = iota
	Writable
	Hidden
)

// A guard judges files by the Broker's layout. It goes by real paths, which hold for what
// does not exist yet, and for a file that the user replaces. A check cannot go stale, since
// nothing can be renamed to or from a protected path or a folder above one.
type guard struct {
	*Broker
	above map[string]bool // the folders that lead to something that is not writable
	// known has the protected entries and the folders above them, by inode. They may have other
	// names: through a hard link, a bind mount, or a file system that ignores case.
	known map[inode]string
	// linked has the protected files that have hard links, however deep they lie.
	linked func() map[inode]string
	// substituted has the last part of each path that has a substitute.
	substituted map[string]bool
}

type inode struct{ device, number uint64 }

func newGuard(b *Broker) *guard {
	g := &guard{Broker: b, above: map[string]bool{}, known: map[inode]string{}, substituted: map[string]bool{}}
	for path := range b.Substitutes {
		g.substituted[filepath.Base(path)] = true
	}
	var protected []string
	for path, a := range b.Layout {
		if a == Writable || !g.guards(path) {
			continue
		}
		protected = append(protected, path)
		g.remember(path)
		for dir := filepath.Dir(path); !g.above[dir]; dir = filepath.Dir(dir) {
			g.above[dir] = true
			g.remember(dir)
		}
	}
	g.linked = sync.OnceValue(func() map[inode]string { return g.findLinked(protected) })
	return g
}

// remember leaves the file open, so that its inode's number cannot pass to another.
func (g *guard) remember(path string) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	if t, err := targetOf(fd); err == nil {
		g.known[inode{t.stat.Dev, t.stat.Ino}] = path
	}
}

func (g *guard) findLinked(roots []string) map[inode]string {
	linked := map[inode]string{}
	for _, root := range roots {
		_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() || g.at(path) == Writable {
				return nil
			}
			info, err := d.Info()
			if err != nil {
				return nil
			}
			if stat := info.Sys().(*syscall.Stat_t); stat.Nlink > 1 {
				linked[inode{stat.Dev, stat.Ino}] = path
			}
			return nil
		})
	}
	return linked
}

func (g *guard) at(path string) Access {
	for {
		a, ok := g.Layout[path]
		if ok || path == filepath.Dir(path) {
			return a
		}
		path = filepath.Dir(path)
	}
}

// guards reports whether only the broker can write at path.
func (g *guard) guards(path string) bool { return files.WithinAny(g.Guarded, path) }

// isFixed reports whether path must keep what it has: nothing may be moved to it or from it.
func (g *guard) isFixed(path string) bool { return g.at(path) != Writable || g.above[path] }

// pathOf returns the path by which a target's file is judged, whatever name led to it.
func (c *call) pathOf(t target) (string, error) {
	if t.file == none {
		return c.pathOfEntry(t)
	}
	id := inode{t.stat.Dev, t.stat.Ino}
	if path, ok := c.guard.known[id]; ok {
		return path, nil
	}
	if t.stat.Nlink > 1 && t.is(unix.S_IFREG) {
		if path, ok := c.guard.linked()[id]; ok {
			return path, nil
		}
	}
	if t.folder == none {
		return c.realPath(t.file)
	}
	return c.pathOfEntry(t)
}

// pathOfEntry returns the path by which a target's name in its folder is judged.
func (c *call) pathOfEntry(t target) (string, error) {
	onlyName := t.stat.Nlink == 1 || t.is(unix.S_IFDIR)
	if path, ok := c.guard.known[inode{t.stat.Dev, t.stat.Ino}]; ok && onlyName {
		return path, nil
	}
	folder, err := targetOf(t.folder)
	if err != nil {
		return "", err
	}
	path, err := c.pathOf(folder)
	return filepath.Join(path, t.entry), err
}
