// Package cache keeps the results of slow work on disk, each under a hash of all that it depends on.
//
// Nothing is ever invalidated: other inputs, or another build of this program, have another key.
// An entry that is missing, damaged or unreadable is only a miss, so the folder may be deleted at any time.
package cache

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/files"
)

// A Cache is a folder that any number of processes may share. Its entries are trusted, so it
// must be where no agent can write. A nil *Cache keeps nothing.
type Cache struct {
	dir        string
	maxBytes   int64
	maxEntries int
}

// New returns the cache in dir, which is made when it is first written to.
func New(dir string) *Cache {
	if thisBuild == "" { // its entries could not be told from another build's
		return nil
	}
	return &Cache{dir: dir, maxBytes: 512 << 20, maxEntries: 2000}
}

// Get returns what was put under key, if it is still there and whole.
func (c *Cache) Get(key Key) (value []byte, found bool) {
	if c == nil {
		return nil, false
	}
	path := filepath.Join(c.dir, key.String())
	entry, err := files.Read(files.OpenNoLink, path, c.maxBytes)
	if err != nil || len(entry) < crc32.Size {
		return nil, false
	}
	sum, value := entry[:crc32.Size], entry[crc32.Size:]
	if !bytes.Equal(sum, checksum(key, value)) {
		return nil, false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // or else it is only evicted sooner
	return value, true
}

// Put keeps value under key if it can, and makes room by evicting the entries that have been unused for longest.
func (c *Cache) Put(key Key, value []byte) {
	if c == nil || int64(crc32.Size+len(value)) > c.maxBytes {
		return
	}
	_ = c.write(key, value) // the work is then done again
	c.evict()
}

// write does not sync, since the checksum finds an entry that a crash has cut short.
func (c *Cache) write(key Key, value []byte) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(c.dir, "draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	defer func() { _ = draft.Close() }()
	for _, part := range [][]byte{checksum(key, value), value} {
		if _, err := draft.Write(part); err != nil {
			return err
		}
	}
	return os.Rename(draft.Name(), filepath.Join(c.dir, key.String()))
}

// checksum covers the key too, so that an entry is worth nothing under another name.
func checksum(key Key, value []byte) []byte {
	sum := crc32.Update(crc32.ChecksumIEEE(key[:]), crc32.IEEETable, value)
	return binary.BigEndian.AppendUint32(nil, sum)
}

// evict treats a draft that a crash left like any entry.
func (c *Cache) evict() {
	listed, _ := os.ReadDir(c.dir) // the next Put tries again
	var entries []fs.FileInfo
	for _, each := range listed {
		if info, err := each.Info(); err == nil {
			entries = append(entries, info)
		}
	}
	newestFirst := func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) }
	slices.SortFunc(entries, newestFirst)
	var size int64
	for i, entry := range entries {
		size += entry.Size()
		if i >= c.maxEntries || size > c.maxBytes {
			_ = os.Remove(filepath.Join(c.dir, entry.Name())) // another process may have been first
		}
	}
}
