package web

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
)

func TestDiffHasTestsFirstAndDefersTheRest(t *testing.T) {
	dir := t.TempDir()
	ws, err := workspace.Open(t.TempDir(), dir)
	must(t, err)
	snapshot := func(files map[string]string) string {
		for name, content := range files {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		}
		s, err := ws.Snapshot(t.Context())
		must(t, err)
		return s.ID
	}
	from := snapshot(map[string]string{"test_z.py": "assert f() == 1\r\n"})
	to := snapshot(map[string]string{
		"test_z.py": "assert f() == 2\r\n", ".env": "KEY=hunter2\n", "a.bin": "\x00", "requirements.txt": "left-pad\n",
		"big.txt": strings.Repeat("a line\n", 20_000), "résumé 日本.txt": "hello\n",
	})
	files, err := diffSnapshots(ws, protect.Pins{}, from, to)
	must(t, err)
	var lines []string
	for _, f := range files {
		lines = append(lines, fmt.Sprintf("%s|%s|%s|+%d|%t", f.Path, f.Side, f.Note, f.Added, f.Deferred))
	}
	is(t, strings.Join(lines, "\n"), `test_z.py|test||+1|false
requirements.txt|setup||+1|false
.env||secret, not shown|+0|false
a.bin||binary, not shown|+0|false
big.txt|||+20000|true
résumé 日本.txt|||+1|false`)
	is(t, files[0].Hunks, "[{1 1 [-assert f() == 1\r +assert f() == 2\r]}]")

	files, err = diffSnapshots(ws, protect.Pins{}, from, to, "big.txt")
	must(t, err)
	is(t, []int{len(files), len(files[0].Hunks[0].Lines)}, "[1 20000]")

	many := map[string]string{}
	for i := range 10 {
		many[fmt.Sprint("f", i)] = strings.Repeat("x", maxFileDiff-2000) + "\n"
	}
	files, err = diffSnapshots(ws, protect.Pins{}, to, snapshot(many))
	must(t, err)
	is(t, []any{files[8].Deferred, files[9].Deferred, files[9].Added}, "[false true 0]")
}
