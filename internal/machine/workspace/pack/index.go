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
	files, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	unread := make(map[string]bool, len(files))
	suspects := map[Hash]bool{}
	for _, file := range files {
		if strings.HasSuffix(file.Name(), suffix) {
			unread[file.Name()] = true
		} else if h, ok := ParseHash(strings.TrimSuffix(file.Name(), suspectSuffix)); ok {
			suspects[h] = true
		}
	}
	if len(suspects) > 0 || slices.ContainsFunc(s.packs, func(name string) bool { return !unread[name] }) {
		s.packs, s.objects = nil, nil
		s.generation++
	}
	for _, name := range s.packs {
		delete(unread, name)
	}
	tables := make(map[string][]byte, len(unread))
	rows := 0
	for name := range unread {
		table, err := readTable(filepath.Join(s.dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // or swept this moment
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
	for row := range slices.Chunk(table, rowSize) {
		h, at := Hash(row), location{
			pack:   len(s.packs),
			offset: int64(binary.BigEndian.Uint64(row[sha256.Size:])),
			size:   int64(binary.BigEndian.Uint64(row[sha256.Size+8:])),
		}
		if !suspects[h] || s.copyFrom(io.Discard, h, name, at) == nil {
			s.objects[h] = at
		}
	}
	s.packs = append(s.packs, name)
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
