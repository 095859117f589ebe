package service

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/text"
)

// A server runs outside the sandbox, with secrets. Its program is frozen, but a frozen file is put back only
// after a command or a lap. A server may have to start before that, even in another process.

// heldPrograms has the content that servers' programs had before the open runs could change them.
type heldPrograms struct {
	mu    sync.Mutex
	files map[string]*heldProgram // by absolute glob
}

type heldProgram struct {
	digest        string
	isInherited   bool // the digest is from the record of an earlier run, whose edit is on disk
	holders       int
	stopHeartbeat func() // nil unless it has a record
}

// A programRecord is a file that keeps a program's digest for other processes, while an agent's edit may be on disk.
type programRecord struct {
	Path   string `json:"path"` // a glob, which may match nothing
	Digest string `json:"digest"`
	// Left is the program as a run left it that stopped in a lap. It is absent after a crash.
	Left *files.Stamp `json:"left,omitempty"`
}

// HoldPrograms keeps the servers of the folder dir from starting while what some globs match there differs from what it is
// now, until release. If the holder's agents can write to dir, that outlasts a crash, and a release in the middle of a lap.
func (p *Pool) HoldPrograms(dir string, programs []string, writable bool) (release func(inLap bool), err error) {
	h := &p.programs
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.files == nil {
		h.files = map[string]*heldProgram{}
	}
	var paths []string
	for _, program := range programs {
		path := filepath.Join(text.EscapeGlob(dir), program)
		paths = append(paths, path)
		if err := p.hold(path, writable); err != nil {
			p.letGo(paths, true)
			return nil, fmt.Errorf("record the server's program %s: %w", program, err)
		}
	}
	return func(inLap bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		p.letGo(paths, inLap)
	}, nil
}

func (p *Pool) hold(path string, writable bool) error {
	file := p.recordFile(path)
	held := p.programs.files[path]
	if held == nil {
		held = &heldProgram{digest: digestOf(path)}
		if record, edited := readRecord(file); edited {
			held.digest = record.Digest
			held.isInherited = true
		}
		p.programs.files[path] = held
	}
	held.holders++
	if !writable || p.ProgramRecords == "" || held.stopHeartbeat != nil {
		return nil
	}
	if err := files.Write(file, text.JSON(programRecord{Path: path, Digest: held.digest}), 0o600); err != nil {
		return err
	}
	held.stopHeartbeat = machine.Heartbeat(file)
	return nil
}

func (p *Pool) letGo(paths []string, inLap bool) {
	for _, path := range paths {
		held := p.programs.files[path]
		held.holders--
		if held.holders > 0 {
			continue
		}
		delete(p.programs.files, path)
		if held.stopHeartbeat == nil {
			continue
		}
		held.stopHeartbeat()
		// If either of these fails, the record stays as a crash would leave it.
		if mayBeAgents := inLap || held.isInherited; !mayBeAgents || digestOf(path) == held.digest {
			_ = os.Remove(p.recordFile(path))
		} else if changed, left := lastChanged(path); changed != "" {
			_ = files.Write(p.recordFile(path), text.JSON(programRecord{Path: path, Digest: held.digest, Left: &left}), 0o600)
		}
	}
}

func (p *Pool) recordFile(path string) string {
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(p.ProgramRecords, hex.EncodeToString(sum[:16])+".json")
}

// readRecord also reports whether the program has an edit from the time of the record's run. A later one is a person's.
func readRecord(file string) (record programRecord, edited bool) {
	data, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(data, &record) != nil {
		return record, false
	}
	changed, stamp := lastChanged(record.Path)
	if changed == "" || digestOf(record.Path) == record.Digest {
		return record, false
	}
	if record.Left != nil {
		return record, stamp.Changed == record.Left.Changed
	}
	ended, err := machine.EndedBy(file)
	return record, err == nil && !time.Unix(0, stamp.Changed).After(ended)
}

// checkPrograms refuses to start a server in dir while a program there may have an agent's edit.
func (p *Pool) checkPrograms(dir string) error {
	const advice = "if you changed it, stop the run, save the file again, and resume"
	h := &p.programs
	h.mu.Lock()
	defer h.mu.Unlock()
	isInside := func(glob string) bool { return files.Within(text.EscapeGlob(dir), glob) }
	nameOf := func(glob string) string {
		changed, _ := lastChanged(glob)
		return strings.TrimPrefix(cmp.Or(changed, glob), dir+"/")
	}
	for _, path := range names(h.files) {
		if isInside(path) && digestOf(path) != h.files[path].digest {
			return fmt.Errorf("the protected %s has changed during this run; %s", nameOf(path), advice)
		}
	}
	entries, _ := os.ReadDir(p.ProgramRecords) // there is no folder before the first record
	for _, entry := range entries {
		record, edited := readRecord(filepath.Join(p.ProgramRecords, entry.Name()))
		if edited && isInside(record.Path) {
			return fmt.Errorf("the protected %s has changed during a run that has not put it back; restore it, or %s", nameOf(record.Path), advice)
		}
	}
	return nil
}

func matchesOf(glob string) []string {
	paths, _ := doublestar.FilepathGlob(glob, doublestar.WithFilesOnly()) // the only error is a bad glob
	slices.Sort(paths)
	return paths
}

// lastChanged returns the file that changed last among those that a glob matches, or nothing.
func lastChanged(glob string) (path string, stamp files.Stamp) {
	for _, match := range matchesOf(glob) {
		if s, err := files.StampTarget(match); err == nil && s.Changed > stamp.Changed {
			path, stamp = match, s
		}
	}
	return path, stamp
}

// digestOf covers all the files that a glob matches, and is empty if there are none.
func digestOf(glob string) (digest string) {
	for _, path := range matchesOf(glob) {
		digest += fileDigest(path)
	}
	return digest
}

// fileDigest is empty for a file that cannot be read.
func fileDigest(path string) string {
	f, _, err := files.Open(os.OpenFile, path)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}
