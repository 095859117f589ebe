package pack

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Refresh catches up with the packs on disk. What is known to be damaged counts
// as absent, so that the next snapshot stores it again.
func (s *Store) Refresh() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Another process may be moving objects from pack to pack, so only a listing that comes twice has them all.
	var loaded []string
	for isFirst := true; ; isFirst = false {
		names, err := s.list()
		if err != nil || !isFirst && slices.Equal(names, loaded) {
			return err
		}
		if err := s.load(names); err != nil {
			return err
		}
		loaded = names
	}
}

// list returns the names of the packs and of the marks on suspects, in order.
func (s *Store) list() (names []string, err error) {
	files, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if file.Name() != incoming {
			names = append(names, file.Name())
		}
	}
	return names, nil
}

// load makes the index that of some listed files.
func (s *Store) load(names []string) error {
	unread := make(map[string]bool, len(names))
	suspects := map[Hash]bool{}
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			unread[name] = true
		} else if h, ok := ParseHash(strings.TrimSuffix(name, suspectSuffix)); ok {
			suspects[h] = true
		}
	}
	if len(suspects) > 0 || slices.ContainsFunc(s.packs, func(p packFile) bool { return !unread[p.name] }) {
		s.packs, s.objects = nil, nil
		s.generation++
	}
	for _, p := range s.packs {
		delete(unread, p.name)
	}
	tables := make(map[string][]byte, len(unread))
	rows := 0
	for name := range unread {
		table, err := readTable(filepath.Join(s.dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // or moved this moment
			return err
		}
		if table != nil {
			tables[name] = table
			rows += len(table) / rowSize
		}
	}
	if s.objects == nil {
		s.objects = make(map[Hash]location, rows)
	}
	for name, table := range tables {
		s.index(name, table, suspects)
	}
	return nil
}

// index learns the objects in one pack. It takes a suspect only if this copy is sound.
func (s *Store) index(name string, table []byte, suspects map[Hash]bool) {
	p := packFile{name: name}
	for row := range slices.Chunk(table, rowSize) {
		h, at := decodeRow(row)
		at.pack = len(s.packs)
		p.size += rowSize + at.size
		if !suspects[h] || s.copyFrom(io.Discard, h, name, at) == nil {
			s.objects[h] = at
		}
	}
	s.packs = append(s.packs, p)
}

func decodeRow(row []byte) (Hash, location) {
	return Hash(row), location{
		offset: int64(binary.BigEndian.Uint64(row[sha256.Size:])),
		size:   int64(binary.BigEndian.Uint64(row[sha256.Size+8:])),
	}
}

// readTable returns a pack's rows, or nil if they are damaged.
func readTable(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil || size < countSize {
		return nil, err
	}
	var count [countSize]byte
	if _, err := f.ReadAt(count[:], size-countSize); err != nil {
		return nil, err
	}
	rows := binary.BigEndian.Uint64(count[:])
	if rows > uint64(size-countSize)/rowSize {
		return nil, nil
	}
	tail := make([]byte, rows*rowSize+countSize)
	if _, err := f.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	if Sum(tail).String()+suffix != filepath.Base(path) {
		return nil, nil
	}
	return tail[:rows*rowSize], nil
}
