package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"

	"github.com/lapwing/lapwing/internal/files"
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

// thisBuild is taken at the start, since an upgrade may replace the file while the program runs.
var thisBuild = identifyBuild()

// identifyBuild returns "" if the program's file cannot be found.
func identifyBuild() string {
	if stamp, err := files.StampTarget("/proc/self/exe"); err == nil {
		return fmt.Sprint(stamp)
	}
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	stamp, err := files.StampTarget(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(stamp)
}
