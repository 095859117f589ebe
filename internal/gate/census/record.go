package census

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
)

// readRecords takes what the probes wrote: a record for each process, named RUNNER.anything.
func (t *Taker) readRecords() {
	root, err := os.OpenRoot(filepath.Dir(t.folder))
	if err != nil {
		t.fault("cannot read the census: %v", err)
		return
	}
	defer func() { _ = root.Close() }()
	dir := filepath.Base(t.folder) + "/records"
	records, err := fs.ReadDir(root.FS(), dir)
	if err != nil {
		t.fault("cannot read the census: %v", err)
	}
	for _, record := range records {
		if err := t.readRecord(root, dir, record.Name()); err != nil {
			t.fault("cannot read the census: %v", err)
		}
	}
}

func (t *Taker) readRecord(root *os.Root, dir, name string) error {
	i := slices.IndexFunc(runners, func(r *runner) bool { return strings.HasPrefix(name, r.name+".") })
	if i < 0 {
		return errors.New("no runner wrote " + name)
	}
	file, _, err := files.Open(root.OpenFile, dir+"/"+name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	r := runners[i]
	t.reported[r.name] = true
	if r.readRecord != nil {
		return r.readRecord(t, file)
	}
	return t.readEvents(r.name, file)
}

// An event is one line of the record that a probe in Python or JavaScript writes.
type event struct {
	File    string `json:"file"`
	Name    string `json:"name"` // empty for the file as a whole
	Case    string `json:"case"`
	Outcome string `json:"outcome"`
	Reason  string `json:"reason"`
	// Rest is the outcome of the tests that the record does not list: those of File,
	// which may be a folder, or all of them if it is empty.
	Rest string `json:"rest"`
	End  bool   `json:"end"`
}

var outcomes = map[string]Outcome{
	"deselected": Deselected, "unrun": Unrun, "unbuilt": Unbuilt, "skipped": Skipped, "evaded": Evaded, "passed": Passed, "failed": Failed,
}

func (t *Taker) readEvents(runner string, record io.Reader) error {
	tests := Set{}
	defer t.take(tests)
	events := json.NewDecoder(io.LimitReader(record, maxBytes))
	for {
		var e event
		err := events.Decode(&e)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			t.stoppedEarly(runner)
			return nil
		}
		if err != nil || e.End {
			return err
		}
		file, outcome, rest := t.relative(e.File), outcomes[e.Outcome], outcomes[e.Rest]
		switch {
		case rest.blocked() && file == "":
			t.leave(everywhere, rest)
		case rest.blocked():
			t.leave(file, rest)
			t.leave(file+"/", rest)
		case e.Name == "" && outcome == Failed:
			t.faultBuild("%s does not load", file)
			tests.add(ID{Suite: file}, Entry{Outcome: Unbuilt, File: file})
		case outcome != Absent:
			tests.add(ID{file, e.Name, e.Case}, Entry{outcome, file, e.Reason})
		}
	}
}
