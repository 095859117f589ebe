package workspace

import "golang.org/x/sys/unix"

// keepsFolderTimes reports whether an open folder's stamp is known to change whenever a name in it does.
func keepsFolderTimes(dir int) bool {
	var info unix.Statfs_t
	if err := unix.Fstatfs(dir, &info); err != nil {
		return false
	}
	return unix.ByteSliceToString(info.Fstypename[:]) == "apfs"
}
