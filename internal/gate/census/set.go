package census

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// An ID names a test. With no Name it stands for a whole suite, which is all that
// a runner can say of a file that does not load.
type ID struct {
	Suite string // a file, package or class
	Name  string
	Case  string // the "/subtest" or "[parameters]" that follows Name
}

func (id ID) String() string {
	if id.Suite == "" || id.Suite == "." || id.Name == "" {
		return cmp.Or(id.Name+id.Case, id.Suite)
	}
	return id.Suite + "::" + id.Name + id.Case
}

func (id ID) compare(other ID) int {
	return cmp.Or(strings.Compare(id.Suite, other.Suite), strings.Compare(id.Name, other.Name), strings.Compare(id.Case, other.Case))
}

// An Outcome is what became of a test. Where one run has several to tell of the
// same test, the greatest stands. The numbers are journaled.
type Outcome int

// The outcomes.
const (
	absent     Outcome = iota
	Deselected         // the command's own filters leave it out
	Unrun              // it exists, but did not report
	Skipped            // or expected to fail
	Evaded             // skipped by something other than the test itself
	Passed
	Failed
)

func (o Outcome) ran() bool { return o >= Passed }

// An Entry is what is known of a test.
type Entry struct {
	Outcome Outcome
	File    string // where it is defined, relative to the workspace; empty if unknown
}

// A Set holds tests. Its JSON is compressed, to a few bytes a test.
type Set map[ID]Entry

func (s Set) add(id ID, e Entry) {
	old := s[id]
	s[id] = Entry{max(old.Outcome, e.Outcome), cmp.Or(old.File, e.File)}
}

// outcome looks a test up. One whose whole suite was skipped shares its fate.
func (s Set) outcome(id ID) Outcome {
	if e, ok := s[id]; ok {
		return e.Outcome
	}
	if whole := s[ID{Suite: id.Suite}].Outcome; whole == Skipped || whole == Evaded {
		return whole
	}
	return absent
}

type row struct {
	Suite   string  `json:"s,omitempty"`
	File    string  `json:"f,omitempty"`
	Name    string  `json:"n,omitempty"`
	Case    string  `json:"c,omitempty"`
	Outcome Outcome `json:"o"`
}

// MarshalJSON writes a string: sorted rows, gzipped, in base 64.
func (s Set) MarshalJSON() ([]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	rows := json.NewEncoder(zip)
	for _, id := range slices.SortedFunc(maps.Keys(s), ID.compare) {
		if err := rows.Encode(row{id.Suite, s[id].File, id.Name, id.Case, s[id].Outcome}); err != nil {
			return nil, err
		}
	}
	if err := zip.Close(); err != nil {
		return nil, err
	}
	return json.Marshal(packed.Bytes())
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Set) UnmarshalJSON(data []byte) error {
	var packed []byte
	if err := json.Unmarshal(data, &packed); err != nil {
		return err
	}
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return fmt.Errorf("unpack tests: %w", err)
	}
	*s = Set{}
	for rows := json.NewDecoder(zip); ; {
		var r row
		if err := rows.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("unpack tests: %w", err)
		}
		(*s)[ID{r.Suite, r.Name, r.Case}] = Entry{r.Outcome, r.File}
	}
}
