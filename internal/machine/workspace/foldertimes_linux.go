package workspace

import "golang.org/x/sys/unix"

// keepsFolderTimes reports whether an open folder's stamp is known to change whenever a name in it does.
// Network and FUSE file systems, and the shared folders of virtual machines, may not see to that.
func keepsFolderTimes(dir int) bool {
	var info unix.Statfs_t
	if err := unix.Fstatfs(dir, &info); err != nil {
		return false
	}
	switch uint32(info.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return true
	}
	return false
}
