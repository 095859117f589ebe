package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// A Key names an entry.
type Key [sha256.Size]byte

// NewKey hashes the inputs of one kind of work, together with this build of the program.
func NewKey(kind string, inputs ...[]byte) Key {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q", thisBuild, kind) // a hash never fails
	for _, input := range inputs {
		_, _ = fmt.Fprintf(hash, " %d:", len(input))
		hash.Write(input)
	}
	return Key(hash.Sum(nil))
}

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// ProgramID tells a program from any that takes its place, without reading it: only the kernel sets a file's change time.
func ProgramID(path string) (string, error) {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return fmt.Sprint(st.Dev, st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()), nil
}

// thisBuild is taken at the start, since an upgrade may replace the file while the program runs.
var thisBuild = identifyBuild()

// identifyBuild returns "" if the program's file cannot be found.
func identifyBuild() string {
	if id, err := ProgramID("/proc/self/exe"); err == nil {
		return id
	}
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	id, _ := ProgramID(path)
	return id
}
