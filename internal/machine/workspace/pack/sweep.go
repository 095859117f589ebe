package pack

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Sweep drops every object but the live ones, and returns how many bytes that frees.
// Those that share a pack with a dead one are first copied to a new pack, so a crash
// loses none. No Writer may be at work. A dry sweep only counts.
func (s *Store) Sweep(live map[Hash]bool, dry bool) (freed int64, err error) {
	if err := s.Refresh(); err != nil {
		return 0, err
	}
	out := s.NewWriter()
	if !dry {
		defer out.Close()
	}
	var stale []string
	for _, p := range slices.Clone(s.packs) {
		name := p.name
		table, err := readTable(filepath.Join(s.dir, name))
		if err != nil {
			return 0, err
		}
		var moving [][]byte
		var dead int64
		for row := range slices.Chunk(table, rowSize) {
			h, at := decodeRow(row)
			if home, _, _ := s.locate(h); live[h] && home == name {
				moving = append(moving, row)
			} else {
				dead += rowSize + at.size
			}
		}
		freed += dead
		if dead == 0 || dry {
			continue
		}
		if err := s.move(out, name, moving); err != nil {
			return 0, err
		}
		stale = append(stale, name)
	}
	return freed, s.replace(stale, out)
}

// replace commits a new pack, and then removes the stale ones that it stands for.
func (s *Store) replace(stale []string, out *Writer) (err error) {
	if len(stale) == 0 {
		return nil
	}
	if err := out.Commit(); err != nil {
		return err
	}
	// A process that was killed may have written this very pack.
	fresh := Sum(binary.BigEndian.AppendUint64(out.table, uint64(len(out.table)/rowSize))).String()
	for _, name := range stale {
		if !strings.HasPrefix(name, fresh) {
			err = errors.Join(err, os.Remove(filepath.Join(s.dir, name)))
		}
	}
	return errors.Join(err, s.Refresh())
}

// move copies the objects in some rows of a pack.
func (s *Store) move(out *Writer, pack string, rows [][]byte) error {
	f, err := os.Open(filepath.Join(s.dir, pack))
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	for _, row := range rows {
		h, at := decodeRow(row)
		if got, _, err := out.add(h, io.NewSectionReader(f, at.offset, at.size)); err != nil {
			return err
		} else if got != h && out.err == nil {
			return s.copyFrom(io.Discard, h, pack, at) // which names the damage
		}
	}
	return nil
}
