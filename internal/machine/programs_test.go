package machine

import (
	"os"
	"testing"

	"github.com/lapwing/lapwing/internal/spec"
)

func TestMayWriteCoversGrantsAndTheLinksOnTheWay(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"/project", "/tools"} {
		if err := os.Mkdir(root+name, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(root+"/tools", root+"/project/link"); err != nil {
		t.Fatal(err)
	}
	h := NewHost(root+"/state", nil, nil).Environment("run", root+"/project", spec.Reach{Writable: []string{"../granted"}})
	for path, want := range map[string]bool{
		"bin": true, root + "/project/bin": true, root + "/granted/bin": true, root + "/state/scratch": true,
		root + "/project/link/bin": true, root + "/tools/bin": false, root + "/project2": false,
	} {
		if h.MayWrite(path) != want {
			t.Errorf("MayWrite(%q) is not %t", path, want)
		}
	}
	if !h.RoleMayWrite(Role{Writable: []string{root + "/tools"}}, root+"/tools/bin") {
		t.Error("a role's own grant does not count")
	}
}
