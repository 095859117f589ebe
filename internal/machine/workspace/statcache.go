package workspace

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/workspace/pack"
)

const stampSize = 4 * 8

func appendStamp(data []byte, s files.Stamp) []byte {
	for _, field := range [...]uint64{uint64(s.Size), uint64(s.Modified), uint64(s.Changed), s.Inode} {
		data = binary.BigEndian.AppendUint64(data, field)
	}
	return data
}

// decodeStamp is the inverse of appendStamp, which leaves out the mode.
func decodeStamp(data []byte) files.Stamp {
	number := func(i int) uint64 { return binary.BigEndian.Uint64(data[8*i:]) }
	return files.Stamp{Size: int64(number(0)), Modified: int64(number(1)), Changed: int64(number(2)), Inode: number(3)}
}

// settledBy reports whether any write after now must change the stamp. It allows
// for a slow clock, since to doubt a stamp costs only one more read.
func settledBy(s files.Stamp, now time.Time) bool {
	const clockLag = 40 * time.Millisecond
	return s.SettlesAt().Add(clockLag).Before(now)
}

// statCache spares a snapshot from reading the files and listing the folders that have not changed.
// It is only a hint: losing it costs time and nothing else.
type statCache struct {
	// top is the workspace as the last snapshot found it. If it comes from the cache's
	// file, it has only the paths, stamps and contents of files.
	top        *node
	generation int   // of the store, when that snapshot began
	unsaved    int64 // what a new process would have to read again, in bytes
}

const (
	statFile    = "stat.1"
	statRowSize = stampSize + len(pack.Hash{})
	// openCost is how many bytes can be hashed in the time it takes to open a file.
	openCost = 16 << 10
)

func loadStatCache(path string) *statCache {
	c := &statCache{top: &node{}}
	data, _ := os.ReadFile(path)
	body := data[min(crc32.Size, len(data)):]
	if len(body) == 0 || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(body) {
		return c
	}
	for text := string(body); len(text) > statRowSize; {
		row := body[len(body)-len(text):]
		path, rest, _ := strings.Cut(text[statRowSize:], "\x00")
		n := c.top.add(path)
		n.stamp = decodeStamp(row)
		n.content = pack.Hash(row[stampSize:])
		n.vouched = true
		text = rest
	}
	return c
}

// add makes the nodes that lead to a path under n, which is the top. Paths must come in the order of a walk.
func (n *node) add(path string) *node {
	end := 0
	for name := range strings.SplitSeq(path, "/") {
		end += len(name)
		if len(n.children) == 0 || n.children[len(n.children)-1].name != name {
			n.children = append(n.children, node{entry: entry{name: name}, path: path[:end]})
		}
		n = &n.children[len(n.children)-1]
		end += len("/")
	}
	return n
}

// vouchesFor reports whether n, of an earlier walk, still describes what has the given stamp.
func (n *node) vouchesFor(now files.Stamp) bool {
	now.Mode = n.stamp.Mode // the cache's file lacks it, and a new mode sets the change time
	return n.vouched && n.stamp == now
}

// recall gives the file n what an earlier walk knew of it, if it has not changed since.
func (n *node) recall(before *node) {
	if before.vouchesFor(n.stamp) {
		n.vouched = true
		n.content = before.content
		n.wasStored = before.stored() && !before.bulk
	}
}

// remember records the content of n, which was read after started.
func (c *statCache) remember(n *node, started time.Time) {
	n.content = n.hash
	n.vouched = n.stored() && n.size == n.stamp.Size && settledBy(n.stamp, started)
	if n.vouched {
		c.unsaved += openCost + n.size
	}
}

// worthSaving weighs writing the cache of so many files against reading again those that it lacks.
func (c *statCache) worthSaving(files int) bool { return c.unsaved > int64(files*statRowSize) }

// encode returns the cache's file, for the files of a walk.
func (c *statCache) encode(files []*node) []byte {
	data := make([]byte, crc32.Size)
	for _, n := range files {
		if n.vouched {
			data = appendStamp(data, n.stamp)
			data = append(data, n.content[:]...)
			data = append(data, n.path...)
			data = append(data, 0)
		}
	}
	binary.BigEndian.PutUint32(data, crc32.ChecksumIEEE(data[crc32.Size:]))
	c.unsaved = 0
	return data
}
