package pack

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
)

func content(i int) []byte { return fmt.Appendf(nil, "object %04d", i) }

// addPack commits a pack of one object.
func addPack(t *testing.T, s *Store, data []byte) {
	t.Helper()
	out := s.NewWriter()
	defer out.Close()
	out.Put(data)
	if err := out.Commit(); err != nil {
		t.Fatal(err)
	}
}

func TestMergingKeepsPacksFewAndEveryObjectReadable(t *testing.T) {
	const count = 4 * maxSmallPacks
	s := NewStore(t.TempDir())
	addPack(t, s, content(0))

	var stop atomic.Bool
	failure := make(chan error)
	go func() {
		var err error
		for err == nil && !stop.Load() {
			_, err = NewStore(s.dir).Read(Sum(content(0)))
		}
		failure <- err
	}()
	stale := NewStore(s.dir)
	for i := 1; i < count; i++ {
		addPack(t, s, content(i))
		if err := s.Merge(); err != nil {
			t.Error(err)
		}
		if i == maxSmallPacks-1 {
			_ = stale.Refresh()
		}
	}
	stop.Store(true)
	if err := <-failure; err != nil {
		t.Error("a reader in another process:", err)
	}

	if files, _ := os.ReadDir(s.dir); len(files) > maxSmallPacks {
		t.Errorf("there are %d packs", len(files))
	}
	for i := range count {
		if _, err := stale.Read(Sum(content(i))); err != nil {
			t.Error(err)
		}
	}
}

func TestMergingLeavesADamagedPackAlone(t *testing.T) {
	s := NewStore(t.TempDir())
	addPack(t, s, []byte("tiny"))
	damaged := filepath.Join(s.dir, s.packs[0].name)
	data, _ := os.ReadFile(damaged)
	data[0]++
	if err := os.WriteFile(damaged, data, 0o600); err != nil {
		t.Fatal(err)
	}
	for i := range maxSmallPacks {
		addPack(t, s, content(i))
	}
	if err := s.Merge(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(damaged); err != nil || len(s.packs) != sparedPacks+2 {
		t.Errorf("%d packs are left; the damaged one: %v", len(s.packs), err)
	}
}
