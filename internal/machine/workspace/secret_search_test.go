package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestASecretSearchSeesChangesInFoldersThatItRemembers(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	deep := filepath.Join(top, "a", "b")
	must(t, os.MkdirAll(deep, 0o755))
	must(t, os.WriteFile(deep+"/old.key", nil, 0o600))
	for !settledBy(stampOf(deep), time.Now()) {
		time.Sleep(10 * time.Millisecond)
	}
	search := SecretSearch{Top: top}
	finds := func(want ...string) {
		t.Helper()
		if got := search.Find(); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	finds(deep + "/old.key")
	must(t, os.Rename(deep+"/old.key", deep+"/.env"))
	finds(deep + "/.env")
	must(t, os.RemoveAll(top+"/a"))
	finds()
}
