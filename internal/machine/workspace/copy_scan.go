package workspace

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/pack"
)

// A copyQuota is how much more may be copied from the workspace itself.
type copyQuota struct{ bytes, names int64 }

// defaultQuota bounds what one Sync copies besides the snapshot and installed
// packages. Each build folder that is seeded gets as much again.
var defaultQuota = copyQuota{bytes: 1 << 30, names: 50_000}

// linkedFolderQuota bounds what is copied of a folder that is too large to copy whole.
var linkedFolderQuota = copyQuota{bytes: 64 << 20, names: 5_000}

func (a *copyQuota) take(size int64) bool {
	if a.bytes < size || a.names == 0 {
		return false
	}
	a.bytes -= size
	a.names--
	return true
}

// scanOptions says how to plan a folder from the disk.
type scanOptions struct {
	syncMode  syncMode
	output    bool                   // its files get an old time, and its caches are left out
	copyQuota *copyQuota             // nil for no limit
	skip      func(path string) bool // may be nil
	moved     func(path string) bool // may be nil
}

// scan plans all that is in a folder. If that is more than is allowed, it plans and takes nothing.
func (p *planner) scan(dir string, s scanOptions) (children []item, ok bool) {
	if s.copyQuota == nil {
		return p.scanFolder(dir, s)
	}
	before := *s.copyQuota
	children, ok = p.scanFolder(dir, s)
	if !ok {
		*s.copyQuota = before
	}
	return children, ok
}

func (p *planner) scanFolder(dir string, s scanOptions) (children []item, ok bool) {
	for _, name := range listNames(dir, int(p.limits.names)) {
		path := dir + "/" + name
		if path == p.home || s.output && (name == "__pycache__" || isDisposableFile(name)) || s.skip != nil && s.skip(path) {
			continue
		}
		stamp := stampOf(path)
		if s.copyQuota != nil && !s.copyQuota.take(stamp.Size) {
			return nil, false
		}
		if stamp.Is(unix.S_IFDIR) {
			inner, ok := p.scanFolder(path, s)
			if !ok {
				return nil, false
			}
			children = append(children, folderItem(name, s.syncMode, inner...))
			continue
		}
		it := p.fileItem(path, stamp)
		if it.kind == absent {
			continue
		}
		it.ignored = s.output
		it.origin.moved = !p.options.Mounted && s.moved != nil && s.moved(path)
		if !s.output && !it.origin.moved {
			it.origin.modified = time.Unix(0, stamp.Modified) // bytecode is valid only for its source's time
		}
		children = append(children, it)
	}
	return children, true
}

// fileItem plans a copy of a file or a link. For anything else its kind is absent.
func (p *planner) fileItem(path string, stamp files.Stamp) item {
	name := filepath.Base(path)
	if stamp.Is(unix.S_IFLNK) {
		target, err := os.Readlink(path)
		if err != nil {
			return item{}
		}
		return linkItem(name, p.move.Apply(target))
	}
	if !stamp.Is(unix.S_IFREG) {
		return item{}
	}
	if now := time.Now(); !settledBy(stamp, now) { // it could change and keep its stamp, so the next Sync copies it again
		stamp.Changed = now.UnixNano()
	}
	e := entry{name: name, kind: regular, perm: os.FileMode(stamp.Mode).Perm(), hash: pack.Sum(appendStamp(nil, stamp))}
	return item{entry: e, origin: &origin{path: path}}
}

// seed returns what a copy's own build folder starts with: a configured build, which a
// gate may count on, or Cargo's compiled dependencies. All of it is older than any source.
func (p *planner) seed(dir string) []item {
	s := scanOptions{syncMode: unwatched, output: true, copyQuota: new(defaultQuota)}
	switch {
	case isConfiguredBuild(dir):
		s.moved = func(string) bool { return true }
		s.skip = func(path string) bool { return files.MatchesAny(compiledFiles, filepath.Base(path)) }
	case isCargoTarget(dir) && p.options.Mounted: // at another path Cargo would compile it all again
		s.skip = cargoLocalState(readSmall(filepath.Join(dir, "../Cargo.lock")))
	default:
		return nil
	}
	children, _ := p.scan(dir, s)
	return children
}

// compiledFiles would be made again anyway, and are most of a build's size.
var compiledFiles = []string{"*.o", "*.obj", "*.gch", "*.pch", ".ninja_log", ".ninja_deps"}

var fetchedCrate = regexp.MustCompile(`(?m)^name = "(.+)"\nversion = .+\nsource = `)

// cargoLocalState matches what Cargo must not be given: its record of having built any
// crate that the lock file does not say was fetched, and its incremental state.
func cargoLocalState(lockFile string) func(path string) bool {
	fetched := map[string]bool{}
	for _, match := range fetchedCrate.FindAllStringSubmatch(lockFile, -1) {
		fetched[match[1]] = true
	}
	return func(path string) bool {
		dir, name := filepath.Split(path)
		crate := name[:max(strings.LastIndexByte(name, '-'), 0)] // a hash follows
		return name == "incremental" || filepath.Base(dir) == ".fingerprint" && !fetched[crate]
	}
}
