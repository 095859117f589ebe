package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func TestReadTakesOnlyRegularFilesWithinTheLimit(t *testing.T) {
	dir := t.TempDir()
	outside := filepath.Join(t.TempDir(), "outside")
	at := func(name string) string { return filepath.Join(dir, name) }
	if err := errors.Join(Write(at("small"), []byte("1234"), 0o600), Write(at("large"), []byte("12345"), 0o600), Write(at("sub/empty"), nil, 0o600),
		Write(outside, nil, 0o600), os.Symlink(outside, at("link")), syscall.Mkfifo(at("pipe"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"small": "1234", "sub/empty": ""} {
		if got, err := Read(In(dir), name, 4); err != nil || string(got) != want {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	for name, want := range map[string]error{"large": ErrTooLarge, "pipe": ErrNotRegular, "sub": ErrNotRegular, "absent": fs.ErrNotExist} {
		if _, err := Read(In(dir), name, 4); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", name, err, want)
		}
	}
	if _, err := Read(In(dir), "link", 4); err == nil {
		t.Error("a link led out of the folder")
	}
}

func TestAPrivateFileGetsAPrivateFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	if err := Write(filepath.Join(dir, "key"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("%v, %v", info.Mode(), err)
	}
}

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a/", "/a/b"}: true, {"/", "/a"}: true, {"/a", "/a/..b"}: true,
		{"/a", "/ab"}: false, {"/a", "/a/../b"}: false, {"/a/b", "/a"}: false, {"/a", "a"}: false,
	} {
		if got := Within(pair[0], pair[1]); got != want {
			t.Errorf("Within(%q, %q) = %v", pair[0], pair[1], got)
		}
	}
}

func TestRealAllAgreesWithReal(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(dir+"/d/e", 0o755); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"link": "d/e", "d/e/up": "..", "dangling": "missing", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"d/e", "link", "link/new/file", "link/up/e", "dangling", "dangling/file", "loop/file"} {
		paths := []string{filepath.Join(dir, "link/up"), filepath.Join(dir, name), "/"}
		want := []string{Real(paths[0]), Real(paths[1]), "/"}
		RealAll(paths)
		if !slices.Equal(paths, want) {
			t.Errorf("got %q, want %q", paths, want)
		}
	}
}
