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

// limits bounds a snapshot's time and size. docs/reference/snapshots.md lists the defaults.
type limits struct {
	names    int64 // more files and folders than this are refused
	workSize int64 // more bytes of work than this are refused
	fileSize int64 // a larger file is skipped
	depth    int   // a deeper folder is skipped

	// Every snapshot keeps the ignored files within these.
	ignoredFileSize int64
	outputFileSize  int64 // in its place, for what a tool can make again
	ignoredSize     int64 // bytes in all
	ignoredFiles    int   // files in all
	// bulkSize is the bytes of further ignored files that are kept when a run claims the
	// workspace. A database that each lap writes to would fill the store if it were kept each time.
	bulkSize int64

	ignoredFolders, outputFolders folderLimits
}

// folderLimits says which ignored folders are looked into.
type folderLimits struct {
	each     int // names under one
	siblings int // names under all that share a parent
}

var defaultLimits = limits{
	names:    250_000,
	workSize: 4 << 30,
	fileSize: 100 << 20,
	depth:    100,

	ignoredFileSize: 8 << 20,
	outputFileSize:  1 << 20,
	ignoredSize:     64 << 20,
	ignoredFiles:    10_000,
	bulkSize:        1 << 30,

	ignoredFolders: folderLimits{each: 20_000, siblings: 50_000},
	outputFolders:  folderLimits{each: 500, siblings: 5_000},
}

// withFewIgnored returns limits by which every ignored folder may hold as few names as one of output.
func (l limits) withFewIgnored() limits {
	l.ignoredFolders = l.outputFolders
	return l
}

// apply skips the files that the limits leave out, or refuses them all.
func (l limits) apply(files []*node) error {
	var ignored []*node
	var workSize int64
	for _, n := range files {
		switch {
		case n.ignored && n.output && n.size > l.outputFileSize:
			n.skip("ignored output, and over " + sizeText(l.outputFileSize))
		case n.ignored:
			ignored = append(ignored, n)
		case n.size > l.fileSize:
			n.skip("over " + sizeText(l.fileSize))
		default:
			workSize += n.size
		}
	}
	if workSize > l.workSize {
		return fmt.Errorf("%w: over %s of files; %s", ErrTooLarge, sizeText(l.workSize), tooLargeAdvice)
	}
	l.limitIgnored(ignored)
	return nil
}

// limitIgnored keeps secrets first and then the smallest files, because what
// a person wrote tends to be smaller than what a build made.
func (l limits) limitIgnored(files []*node) {
	var total, largest int64
	for _, n := range files {
		total += n.size
		largest = max(largest, n.size)
	}
	if len(files) <= l.ignoredFiles && total <= l.ignoredSize && largest <= l.ignoredFileSize {
		return
	}
	rank := make(map[*node]int64, len(files))
	for _, n := range files {
		if !IsSecret(n.path) {
			rank[n] = 1 + n.size
		}
	}
	slices.SortFunc(files, func(a, b *node) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), strings.Compare(a.path, b.path))
	})
	count, size, bulk := l.ignoredFiles, l.ignoredSize, l.bulkSize // what is left of each
	for _, n := range files {
		switch {
		case count > 0 && n.size <= min(size, l.ignoredFileSize):
			count--
			size -= n.size
		case n.output:
			n.skip("too many ignored files")
		case n.size <= bulk:
			n.bulk = true
			bulk -= n.size
		default:
			n.skip("ignored, and past " + sizeText(l.bulkSize) + " of large ignored files")
		}
	}
}

func sizeText(n int64) string {
	units := []string{"bytes", "KiB", "MiB", "GiB"}
	for n >= 1024 && n%1024 == 0 && len(units) > 1 {
		n /= 1024
		units = units[1:]
	}
	return fmt.Sprint(n, " ", units[0])
}
