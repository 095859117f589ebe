package cache

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestKeysDifferWithAnyInputAndWithTheBuild(t *testing.T) {
	keys := map[Key]bool{
		NewKey("a", []byte("b"), []byte("c")): true,
		NewKey("a", []byte("bc")):             true,
		NewKey("a", []byte("bc"), nil):        true,
		NewKey("ab", []byte("c")):             true,
	}
	defer func(build string) { thisBuild = build }(thisBuild)
	thisBuild += " upgraded"
	keys[NewKey("a", []byte("bc"))] = true
	if len(keys) != 5 {
		t.Errorf("five sets of inputs have %d keys", len(keys))
	}
}

func TestTheLeastRecentlyUsedEntriesAreEvicted(t *testing.T) {
	for name, c := range map[string]*Cache{
		"by count": {dir: t.TempDir(), maxBytes: 1000, maxEntries: 2},
		"by size":  {dir: t.TempDir(), maxBytes: 250, maxEntries: 1000},
	} {
		value := make([]byte, 100)
		for i, kind := range []string{"used", "unused"} {
			c.Put(NewKey(kind), value)
			must(t, os.Chtimes(filepath.Join(c.dir, NewKey(kind).String()), time.Time{}, time.Unix(int64(1+i), 0)))
		}
		c.Get(NewKey("used"))
		c.Put(NewKey("new"), value)
		c.Put(NewKey("huge"), make([]byte, 1000))
		for kind, want := range map[string]bool{"used": true, "unused": false, "new": true, "huge": false} {
			if _, found := c.Get(NewKey(kind)); found != want {
				t.Errorf("%s: the %s entry is found: %v", name, kind, found)
			}
		}
	}
}

// FuzzDamagedEntry cuts an entry short, changes a byte of it, and moves it to another key.
func FuzzDamagedEntry(f *testing.F) {
	f.Add([]byte("value"), uint(6), byte(1))
	f.Add([]byte{}, uint(0), byte(0))
	c := New(f.TempDir())
	f.Fuzz(func(t *testing.T, value []byte, at uint, flip byte) {
		key, other := NewKey("key"), NewKey("other")
		c.Put(key, value)
		if got, found := c.Get(key); !found || !bytes.Equal(got, value) {
			t.Fatalf("put %q, and got %q", value, got)
		}
		whole, err := os.ReadFile(filepath.Join(c.dir, key.String()))
		must(t, err)
		at %= uint(len(whole))
		changed := bytes.Clone(whole)
		changed[at] ^= flip | 1
		for _, damage := range []struct {
			key   Key
			entry []byte
		}{{key, whole[:at]}, {key, changed}, {other, whole}} {
			must(t, os.WriteFile(filepath.Join(c.dir, damage.key.String()), damage.entry, 0o600))
			if got, found := c.Get(damage.key); found {
				t.Fatalf("a damaged entry gave %q", got)
			}
		}
	})
}
