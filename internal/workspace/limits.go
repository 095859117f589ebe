package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrTooLarge marks a folder that is refused as a workspace, before any of it is read.
var ErrTooLarge = errors.New("workspace too large")

const tooLargeAdvice = "run Lapwing in the project's own folder, or name the bulky folders in .gitignore"

// limits bounds a snapshot's time and size. docs/snapshots.md lists the defaults.
type limits struct {
	names    int64 // more files and folders than this are refused
	workSize int64 // more bytes of work than this are refused
	fileSize int64 // a larger file is skipped
	depth    int   // a deeper folder is skipped

	ignoredFileSize int64 // a larger ignored file is skipped
	ignoredSize     int64 // bytes of ignored files in all
	ignoredFiles    int   // ignored files in all
	ignoredFolder   int   // an ignored folder with more names under it is bulky
	ignoredSiblings int   // names under all the ignored folders that share a parent
}

var defaultLimits = limits{
	names:    250_000,
	workSize: 4 << 30,
	fileSize: 100 << 20,
	depth:    100,

	ignoredFileSize: 1 << 20,
	ignoredSize:     64 << 20,
	ignoredFiles:    10_000,
	ignoredFolder:   500,
	ignoredSiblings: 5_000,
}

// apply skips the files that the limits leave out, or refuses them all.
func (l limits) apply(files []*node) error {
	var ignored []*node
	var workSize, ignoredSize int64
	for _, n := range files {
		switch {
		case n.ignored && n.size > l.ignoredFileSize:
			n.skip("ignored, and over " + sizeText(l.ignoredFileSize))
		case n.ignored:
			ignored, ignoredSize = append(ignored, n), ignoredSize+n.size
		case n.size > l.fileSize:
			n.skip("over " + sizeText(l.fileSize))
		default:
			workSize += n.size
		}
	}
	if workSize > l.workSize {
		return fmt.Errorf("%w: over %s of files; %s", ErrTooLarge, sizeText(l.workSize), tooLargeAdvice)
	}
	if len(ignored) > l.ignoredFiles || ignoredSize > l.ignoredSize {
		l.rationIgnored(ignored)
	}
	return nil
}

// rationIgnored keeps secrets first and then the smallest files, because what
// a person wrote tends to be smaller than what a build made.
func (l limits) rationIgnored(files []*node) {
	rank := make(map[*node]int64, len(files))
	for _, n := range files {
		if !IsSecret(n.path) {
			rank[n] = 1 + n.size
		}
	}
	slices.SortFunc(files, func(a, b *node) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), strings.Compare(a.path, b.path))
	})
	var size int64
	for i, n := range files {
		if size += n.size; i >= l.ignoredFiles || size > l.ignoredSize {
			n.skip("too many ignored files")
		}
	}
}

func sizeText(n int64) string {
	units := []string{"bytes", "KiB", "MiB", "GiB"}
	for n >= 1024 && n%1024 == 0 && len(units) > 1 {
		n, units = n/1024, units[1:]
	}
	return fmt.Sprint(n, " ", units[0])
}
