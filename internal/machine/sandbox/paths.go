package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/lapwing/lapwing/internal/files"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

const maxText = 1 << 20

// readText returns a small regular file's content, or nothing. Commands can
// plant files that we read, so a pipe or a huge file must not hold us up.
func readText(path string) string {
	text, _ := files.Read(os.OpenFile, path, maxText)
	return string(text)
}

// maxLinks is the most that Linux follows in one path.
const maxLinks = 40

// followLinks returns the real path of an absolute one, and each link that leads there.
// It returns nothing if the path does not exist.
func followLinks(path string) (real string, links []string) {
	if _, err := os.Stat(path); err != nil { // most are missing, which one call tells
		return "", nil
	}
	real = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(real, name)
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, syscall.EINVAL): // it is there, and is no link
			real = next
			continue
		case err != nil, len(links) == maxLinks:
			return "", nil
		case filepath.IsAbs(target):
			real = "/"
		}
		links = append(links, next)
		rest = target + "/" + rest
	}
	return real, links
}

// under joins a name to a folder, unless the folder is unknown.
func under(folder, name string) string {
	if folder == "" {
		return ""
	}
	return filepath.Join(folder, name)
}

func isOurFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && isOurs(info)
}

func isOurs(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() }
