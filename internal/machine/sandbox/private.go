package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"
)

// takeSlot locks the first free numbered folder in a parent. Commands
// that follow one another thus share one, while those that overlap get one each,
// because an overlay must not be mounted twice.
func (l *launch) takeSlot(parent string) (string, error) {
	for n := 0; ; n++ {
		slot := filepath.Join(parent, strconv.Itoa(n))
		if err := os.MkdirAll(slot, 0o700); err != nil {
			return "", err
		}
		lock := flock.New(filepath.Join(slot, "lock"))
		taken, err := lock.TryLock()
		if err != nil {
			return "", err
		}
		if taken {
			l.addCleanup(lock.Unlock)
			return slot, nil
		}
	}
}

// Discard removes a policy's private folder. os.RemoveAll is not enough, since
// Go's module cache and overlays both leave folders without write permission.
func Discard(private string) error {
	if os.RemoveAll(private) == nil {
		return nil
	}
	_ = filepath.WalkDir(private, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) // if this matters, removing fails below
		}
		return nil
	})
	if err := os.RemoveAll(private); err != nil {
		return fmt.Errorf("discard folder: %w", err)
	}
	return nil
}
