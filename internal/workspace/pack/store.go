// Package pack stores byte strings by their SHA-256 hash.
//
// All the objects that one snapshot adds go into one immutable file, a pack,
// which appears by a rename. So a snapshot costs two fsyncs whatever its size,
// a crash leaves all of it or none, and readers need no lock.
//
// A pack is the objects' bytes, then a table with a row for each (hash, offset,
// size), then the number of rows. Its name is the hash of the last two.
package pack

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const (
	suffix    = ".pack"
	rowSize   = sha256.Size + 8 + 8
	countSize = 8
)

// ErrDamaged marks an object that is missing or no longer matches its hash.
var ErrDamaged = errors.New("damaged store")

// Hash names an object.
type Hash [sha256.Size]byte

// Sum returns the name that data has as an object.
func Sum(data []byte) Hash { return sha256.Sum256(data) }

// SumOf is Sum for a stream.
func SumOf(r io.Reader) (Hash, int64, error) { return copyHashed(io.Discard, r) }

// ParseHash is the inverse of Hash.String.
func ParseHash(s string) (h Hash, ok bool) {
	raw, err := hex.DecodeString(s)
	if err != nil || len(raw) != len(h) {
		return h, false
	}
	return Hash(raw), true
}

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Store is a folder of packs. It is safe for concurrent use.
type Store struct {
	dir string

	mu      sync.RWMutex
	packs   []string // the files that objects was built from
	objects map[Hash]location
}

type location struct {
	pack         int // an index into packs
	offset, size int64
}

// NewStore returns the store in dir, which knows no objects until Refresh.
func NewStore(dir string) *Store { return &Store{dir: dir} }

// Refresh catches up with the packs on disk. A pack whose table is damaged
// counts as absent, so that the next snapshot stores its objects again.
func (s *Store) Refresh() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	files, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	unread := make(map[string]bool, len(files))
	for _, file := range files {
		unread[file.Name()] = strings.HasSuffix(file.Name(), suffix)
	}
	if slices.ContainsFunc(s.packs, func(name string) bool { return !unread[name] }) {
		s.packs, s.objects = nil, nil
	}
	for _, name := range s.packs {
		unread[name] = false
	}
	var tables [][]byte
	var names []string
	for _, file := range files {
		if !unread[file.Name()] {
			continue
		}
		table, err := readTable(filepath.Join(s.dir, file.Name()))
		if err != nil {
			return err
		}
		if table != nil {
			tables, names = append(tables, table), append(names, file.Name())
		}
	}
	s.index(names, tables)
	return nil
}

func (s *Store) index(names []string, tables [][]byte) {
	if s.objects == nil {
		size := 0
		for _, table := range tables {
			size += len(table)
		}
		s.objects = make(map[Hash]location, size/rowSize)
	}
	for i, table := range tables {
		for row := range slices.Chunk(table, rowSize) {
			s.objects[Hash(row)] = location{
				pack:   len(s.packs),
				offset: int64(binary.BigEndian.Uint64(row[sha256.Size:])),
				size:   int64(binary.BigEndian.Uint64(row[sha256.Size+8:])),
			}
		}
		s.packs = append(s.packs, names[i])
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

// Has reports whether a pack lists h.
func (s *Store) Has(h Hash) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, ok := s.objects[h]
	return ok
}

// Find returns the objects of the given size whose hash, in hex, starts with prefix.
func (s *Store) Find(prefix string, size int64) (found []Hash) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for h, at := range s.objects {
		if at.size == size && strings.HasPrefix(h.String(), prefix) {
			found = append(found, h)
		}
	}
	return found
}

// Copy streams an object to w and checks it on the way, so after an error w
// may have received damaged bytes.
func (s *Store) Copy(w io.Writer, h Hash) error {
	s.mu.RLock()
	at, ok := s.objects[h]
	packs := s.packs
	s.mu.RUnlock()
	if !ok {
		return fmt.Errorf("%w: object %.12s is missing from %s", ErrDamaged, h, s.dir)
	}
	f, err := os.Open(filepath.Join(s.dir, packs[at.pack]))
	if err != nil {
		// Not wrapped: a missing pack must not read as a missing file.
		return fmt.Errorf("%w: %v", ErrDamaged, err)
	}
	defer func() { _ = f.Close() }()
	got, _, err := copyHashed(w, io.NewSectionReader(f, at.offset, at.size))
	if err == nil && got != h {
		return fmt.Errorf("%w: object %.12s in %s does not match its hash", ErrDamaged, h, f.Name())
	}
	return err
}

// Read returns a whole object, checked.
func (s *Store) Read(h Hash) ([]byte, error) {
	var data bytes.Buffer
	if err := s.Copy(&data, h); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

const bufferSize = 256 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func copyHashed(w io.Writer, r io.Reader) (Hash, int64, error) {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	sum := sha256.New()
	// The wrapper hides any WriteTo method, which would allocate its own buffer.
	n, err := io.CopyBuffer(io.MultiWriter(sum, w), struct{ io.Reader }{r}, buffer[:])
	return Hash(sum.Sum(nil)), n, err
}
