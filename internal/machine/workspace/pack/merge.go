package pack

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
)

const (
	// smallPack is the size below which a pack may be merged. It bounds what is written again.
	smallPack = 1 << 20
	// When there are more than maxSmallPacks, all but the largest sparedPacks are merged.
	// So an object is written again only a few times, on its way into a pack that is not small.
	maxSmallPacks = 48
	sparedPacks   = 16
	// maxMerged bounds one merge. A store that has thousands of packs takes several.
	maxMerged = 64 << 20
)

// Merge joins small packs, if there are many, since each process has to open them all.
// It loses no object, even in a crash. No Writer may be at work.
func (s *Store) Merge() error {
	s.mu.RLock()
	small := slices.DeleteFunc(slices.Clone(s.packs), func(p packFile) bool { return p.size >= smallPack })
	s.mu.RUnlock()
	if len(small) <= maxSmallPacks {
		return nil
	}
	slices.SortFunc(small, func(a, b packFile) int { return cmp.Compare(b.size, a.size) })

	out := s.NewWriter()
	defer out.Close()
	var merged []string
	for _, p := range slices.Backward(small[sparedPacks:]) {
		if out.offset > maxMerged {
			break
		}
		table, err := readTable(filepath.Join(s.dir, p.name))
		if err != nil {
			return err
		}
		err = s.move(out, p.name, slices.Collect(slices.Chunk(table, rowSize)))
		if table == nil || errors.Is(err, ErrDamaged) { // it stays as it is, and holds up no other
			continue
		}
		if err != nil {
			return err
		}
		merged = append(merged, p.name)
	}
	return s.replace(merged, out)
}
