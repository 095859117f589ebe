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
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

const (
	suffix        = ".pack"
	suspectSuffix = ".suspect" // an empty file, named for an object that was once found damaged
	rowSize       = sha256.Size + 8 + 8
	countSize     = 8
)

// ErrDamaged marks an object that is missing or no longer matches its hash.
var ErrDamaged = errors.New("damaged store")

// errMoved marks a pack that has gone since the last Refresh, as after a Sweep or a Merge.
var errMoved = fmt.Errorf("%w: missing pack", ErrDamaged)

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
	packs   []packFile // the files that objects was built from
	objects map[Hash]location
	// generation counts the times that objects was built anew.
	generation int
}

type packFile struct {
	name string
	size int64 // of its objects and their rows
}

type location struct {
	pack         int // an index into packs
	offset, size int64
}

// NewStore returns the store in dir, which knows no objects until Refresh.
func NewStore(dir string) *Store { return &Store{dir: dir} }

// Has reports whether a pack listed h at the last Refresh.
func (s *Store) Has(h Hash) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, ok := s.objects[h]
	return ok
}

// Generation returns a number that stays the same for as long as the store has lost no object.
func (s *Store) Generation() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.generation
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

// maxMoves allows for a Merge in another process, which removes its packs one by one while this one looks.
const maxMoves = 64

// Copy streams an object to w and checks it on the way, so after an error w
// may have received damaged bytes.
func (s *Store) Copy(w io.Writer, h Hash) error {
	err := errMoved
	if name, at, ok := s.locate(h); ok {
		err = s.copyFrom(w, h, name, at)
	}
	for tries := 0; errors.Is(err, errMoved) && tries < maxMoves; tries++ {
		if err := s.Refresh(); err != nil {
			return err
		}
		name, at, ok := s.locate(h)
		if !ok {
			return fmt.Errorf("%w: object %.12s is missing from %s", ErrDamaged, h, s.dir)
		}
		err = s.copyFrom(w, h, name, at)
	}
	if errors.Is(err, ErrDamaged) && !errors.Is(err, errMoved) {
		// Unmarked, later snapshots would go on relying on this copy.
		_ = os.WriteFile(filepath.Join(s.dir, h.String()+suspectSuffix), nil, 0o600)
	}
	return err
}

func (s *Store) locate(h Hash) (pack string, at location, ok bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if at, ok = s.objects[h]; ok {
		pack = s.packs[at.pack].name
	}
	return pack, at, ok
}

func (s *Store) copyFrom(w io.Writer, h Hash, pack string, at location) error {
	f, err := os.Open(filepath.Join(s.dir, pack))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s in %s", errMoved, pack, s.dir)
	} else if err != nil {
		return err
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
