package workspace

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
)

// An index is what the last Sync left in a copy. It is only a hint: without one, the
// next Sync starts from nothing.
type index struct {
	snapshot      string
	withoutOutput bool
	root          item
	saved         files.Stamp // of its file, which tells whether another Copy has written that since
}

func (c *Copy) indexFile() string { return filepath.Join(c.folder, "index") }

// indexHeader names all that must be the same for an index to hold. Files are not
// synced, so after a restart of the machine their stamps no longer vouch for them.
func (c *Copy) indexHeader() string {
	return fmt.Sprintf("lapwing copy 2 %s %t %t %q\n", bootID(), c.options.Mounted, c.options.Overlays, c.Dir())
}

func (c *Copy) saveIndex() error {
	data := make([]byte, crc32.Size, c.index.saved.Size+1<<16)
	data = fmt.Appendf(data, "%s%s %t\n", c.indexHeader(), c.index.snapshot, c.index.withoutOutput)
	data = c.index.root.encode(data)
	binary.BigEndian.PutUint32(data, crc32.ChecksumIEEE(data[crc32.Size:]))
	if err := os.WriteFile(c.indexFile(), data, 0o600); err != nil {
		return err
	}
	c.index.saved = stampOf(c.indexFile())
	return nil
}

// loadIndex returns nil if there is none to trust.
func (c *Copy) loadIndex() *index {
	saved := stampOf(c.indexFile())
	if c.index != nil && c.index.saved == saved {
		return c.index
	}
	data, _ := os.ReadFile(c.indexFile())
	if len(data) < crc32.Size || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]) {
		return nil
	}
	text, ok := strings.CutPrefix(string(data[crc32.Size:]), c.indexHeader())
	if !ok {
		return nil
	}
	x := &index{saved: saved}
	line, text, _ := strings.Cut(text, "\n")
	if _, err := fmt.Sscan(line, &x.snapshot, &x.withoutOutput); err != nil {
		return nil
	}
	if rest, ok := x.root.decode(text); !ok || rest != "" {
		return nil
	}
	return x
}

// itemHeader is the size of an encoded item, less its entry and its children.
const itemHeader = stampSize + 4 + 4 + 1 + 1

// encode appends an item and all under it.
func (it *item) encode(data []byte) []byte {
	data = appendStamp(data, it.stamp)
	data = binary.BigEndian.AppendUint32(data, it.stamp.Mode)
	data = binary.BigEndian.AppendUint32(data, uint32(len(it.children)))
	var extras byte
	if it.hasExtras {
		extras = 1
	}
	data = it.appendTo(append(data, byte(it.syncMode), extras))
	for i := range it.children {
		data = it.children[i].encode(data)
	}
	return data
}

// decode is the inverse of encode, but for the size, which Sync does not use.
func (it *item) decode(text string) (rest string, ok bool) {
	var header [itemHeader + entryHeader]byte
	if copy(header[:], text) < len(header) {
		return "", false
	}
	it.stamp = decodeStamp(header[:])
	it.stamp.Mode = binary.BigEndian.Uint32(header[stampSize:])
	count := int(binary.BigEndian.Uint32(header[stampSize+4:]))
	it.syncMode = syncMode(header[itemHeader-2])
	it.hasExtras = header[itemHeader-1] != 0

	e := header[itemHeader:]
	it.kind = kind(e[0])
	it.ignored = e[1] != 0
	it.perm = fs.FileMode(binary.BigEndian.Uint16(e[2:]))
	copy(it.hash[:], e[entryHeader-len(it.hash):])
	it.name, rest, ok = strings.Cut(text[len(header):], "\x00")
	if !ok || count > len(rest)/len(header) {
		return "", false
	}
	it.children = make([]item, count)
	for i := 0; i < count && ok; i++ {
		rest, ok = it.children[i].decode(rest)
	}
	return rest, ok
}
