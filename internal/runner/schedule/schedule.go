// Package schedule says when runs are to move with nobody at hand: at the times of
// a cron expression (cron.go, fire.go), or when what they waited for has come (wake.go).
package schedule

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/pack"
	"github.com/lapwing/lapwing/internal/spec"
)

// format is the version of the files that this release reads and writes.
const format = 1

// A Schedule is what to run and when, and how far it has got. Its JSON is the stored format, in
// schedules/NAME.json of the state folder. A file of a higher Format is refused, and left untouched.
type Schedule struct {
	Format int    `json:"format"`
	Name   string `json:"-"`
	Cron   string `json:"cron"`
	Zone   string `json:"zone"`
	Lap    bool   `json:"lap,omitempty"` // a firing does one lap

	// What `lapwing run` would be given, and where.
	Dir   string      `json:"dir"`
	File  string      `json:"file,omitempty"`
	Flags []spec.Flag `json:"flags,omitempty"`
	Input string      `json:"input,omitempty"`
	Path  string      `json:"path"` // $PATH, since cron and systemd have little in theirs

	// Since is when the schedule was last up to date. It is due if one of its times has come since.
	Since   time.Time `json:"since"`
	Run     string    `json:"run,omitempty"` // the latest, written down before it is created
	Paused  bool      `json:"paused,omitempty"`
	Trouble string    `json:"trouble,omitempty"` // why the last firing could not drive a run
}

// Next returns the schedule's next time, which is past if it is due.
func (s Schedule) Next() (time.Time, error) {
	c, err := ParseCron(s.Cron, s.Zone)
	if err != nil {
		return time.Time{}, err
	}
	return c.Next(s.Since), nil
}

// Due reports whether the schedule should fire.
func (s Schedule) Due(now time.Time) bool {
	next, err := s.Next()
	return err == nil && !s.Paused && !next.IsZero() && !next.After(now)
}

// The errors that a caller can act on.
var (
	ErrNotFound = errors.New("no such schedule")
	ErrExists   = errors.New("schedule already exists")
)

// A Store is the schedules of a state folder, a file each. A file is replaced whole.
type Store struct{ dir string }

// Open returns the store whose files are in dir. It creates nothing.
func Open(dir string) Store { return Store{dir} }

// A name is part of file names, of runs' ids and of systemd's units.
var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)

// CheckName refuses a name that a schedule cannot have.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("bad name %q: use up to 40 small letters, digits, dashes and underscores, starting with a letter or digit", name)
	}
	return nil
}

func (st Store) path(name string) string { return filepath.Join(st.dir, name+".json") }

// Get reads a schedule.
func (st Store) Get(name string) (Schedule, error) {
	s := Schedule{Name: name}
	data, err := os.ReadFile(st.path(name))
	if CheckName(name) != nil || errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("%w: %q", ErrNotFound, name)
	} else if err != nil {
		return s, err
	}
	err = json.Unmarshal(data, &s)
	if s.Format > format {
		return s, fmt.Errorf("%s has format %d, and this release reads format %d; it was left untouched", st.path(name), s.Format, format)
	}
	_, badTimes := s.Next()
	if err := cmp.Or(err, badTimes); err != nil {
		return s, fmt.Errorf("%s is damaged (%w); remove the schedule, and add it again", st.path(name), err)
	}
	return s, nil
}

// List returns the schedules by name, and an error for any that cannot be read.
func (st Store) List() (all []Schedule, err error) {
	entries, err := os.ReadDir(st.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range entries {
		name, ok := strings.CutSuffix(file.Name(), ".json")
		if !ok {
			continue
		}
		if s, bad := st.Get(name); bad == nil {
			all = append(all, s)
		} else if !errors.Is(bad, ErrNotFound) {
			err = errors.Join(err, bad)
		}
	}
	return all, err
}

// Add stores a new schedule.
func (st Store) Add(s Schedule) error {
	return st.locked(func() error {
		if _, err := os.Stat(st.path(s.Name)); err == nil {
			return fmt.Errorf("%w: %s", ErrExists, s.Name)
		}
		return errors.Join(st.write(s), pack.SyncDir(filepath.Dir(st.dir)))
	})
}

// Update changes a schedule, and returns it as it then is.
func (st Store) Update(name string, change func(*Schedule)) (s Schedule, err error) {
	err = st.locked(func() (err error) {
		if s, err = st.Get(name); err != nil {
			return err
		}
		change(&s)
		return st.write(s)
	})
	return s, err
}

// Remove deletes a schedule, even one that cannot be read. Its runs stay.
func (st Store) Remove(name string) error {
	return st.locked(func() error {
		if _, err := st.Get(name); errors.Is(err, ErrNotFound) {
			return err
		}
		return errors.Join(os.Remove(st.path(name)), pack.SyncDir(st.dir))
	})
}

func (st Store) locked(do func() error) error {
	if err := os.MkdirAll(st.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(st.dir, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	return do()
}

func (st Store) write(s Schedule) error {
	s.Format = format
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	if err := files.Write(st.path(s.Name), append(data, '\n'), 0o600); err != nil {
		return fmt.Errorf("write schedule: %w", err)
	}
	return pack.SyncDir(st.dir)
}
