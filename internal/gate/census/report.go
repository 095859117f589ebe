package census

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

var errNotReport = errors.New("neither JUnit XML nor the output of go test -json")

// ValidateReport says what is wrong with the name of a report, if it has one.
func ValidateReport(glob string) error {
	switch {
	case glob == "":
	case !filepath.IsLocal(glob):
		return fmt.Errorf("report %q must be a relative path inside the workspace", glob)
	case !doublestar.ValidatePattern(glob):
		return fmt.Errorf("report %q is not a valid glob", glob)
	}
	return nil
}

// reports returns the files that match the report's name now.
func (t *Taker) reports() map[string]os.FileInfo {
	found := map[string]os.FileInfo{}
	// What cannot be listed is not found, and its tests are then missing.
	_ = doublestar.GlobWalk(os.DirFS(t.plan.Dir), path.Clean(t.plan.Report), func(name string, entry fs.DirEntry) error {
		if info, err := entry.Info(); err == nil {
			found[name] = info
		}
		return nil
	}, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	return found
}

// noteStaleReports makes sure that no report from before the run can count. One
// that is named outright is removed, so that appending to it is safe too. A glob
// may match files of value, so those are only remembered.
func (t *Taker) noteStaleReports() {
	name := path.Clean(t.plan.Report)
	if data, err := t.read(name); err == nil && (bytes.Contains(data, []byte("<testsuite")) || bytes.Contains(data, []byte(`"Action"`))) {
		if err := t.remove(name); err != nil {
			t.fault("cannot remove the old report: %v", err)
		}
	}
	t.stale = t.reports()
}

func (t *Taker) readReports() {
	written, tests := 0, 0
	reports := t.reports()
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		if old, info := t.stale[name], reports[name]; old != nil && old.ModTime().Equal(info.ModTime()) && old.Size() == info.Size() {
			continue
		}
		written++
		n, err := t.readReport(name)
		if t.plan.Hidden && !errors.Is(err, errNotReport) {
			err = errors.Join(err, t.remove(name))
		}
		if err != nil {
			t.fault("report %s: %v", name, err)
		}
		tests += n
	}
	switch {
	case written == 0:
		t.fault("no report was written to %s", t.plan.Report)
	case tests == 0 && len(t.unbuilt) == 0:
		t.fault("report %s lists no tests", t.plan.Report)
	}
}

// readReport takes the tests of one report, and says how many it lists.
func (t *Taker) readReport(name string) (int, error) {
	data, err := t.read(name)
	if err != nil {
		return 0, err
	}
	// A byte-order mark, or the first half of a wide character, may come first.
	if bytes.HasPrefix(bytes.TrimLeft(data, "\x00 \t\r\n\ufeff\xfe\xff"), []byte("<")) {
		return t.readJUnit(data, path.Dir(name))
	}
	return t.readGoJSON(data)
}
