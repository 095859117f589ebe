package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
)

// What builds, package managers and test runs usually write, in lower case.
var (
	outputFolders = []string{
		"build", "build-*", "_build", "cmake-build-*", "dist", "out", "target", "bin", "obj", "_site", "storybook-static",
		".next", ".nuxt", ".output", ".svelte-kit", ".angular", ".astro", ".docusaurus", ".expo", ".dart_tool", ".build", "deriveddata",
		"*.egg-info", ".eggs", "zig-out", "dist-newstyle", ".stack-work", "cmakefiles", "generated", "__generated__",
		"vendor", "deps", "pods", "bower_components", ".yarn", ".pnpm-store", ".bundle", ".terraform", ".direnv", ".pixi",
		"venv", ".venv", "site-packages", "conda-meta", "__pypackages__", ".m2",
		"cache", ".*cache", "*-cache", "*_cache", "tmp", ".tmp", "temp", "log", "logs",
		"coverage", "htmlcov", "test-results", "test-reports", "playwright-report",
	}
	outputFiles = []string{
		"*.log", "*.log.[0-9]*", "*.tmp", "*.pid", "*.swp", "*.swo", "*~", "*-wal", "*-shm", "*-journal", ".*cache",
		"*.o", "*.a", "*.so", "*.so.[0-9]*", "*.dylib", "*.dll", "*.exe", "*.obj", "*.class", "*.jar", "*.war", "*.whl", "*.wasm",
		"*.test", "*.out", "*.prof", "*.map", "*.tsbuildinfo", "*.gcda", "*.gcno", "*.lcov", "lcov.info",
		".coverage.*", "coverage.*", "junit*.xml",
	}
)

// isOutput reports whether an ignored path looks like something that a tool can
// make again. Less of it is kept, and its loss is not reported.
func isOutput(file string, isDir bool) bool {
	names := strings.Split(file, "/")
	if !isDir {
		name := path.Base(file)
		if isCache(name, false) || files.MatchesAny(outputFiles, strings.ToLower(name)) {
			return true
		}
		names = names[:len(names)-1]
	}
	return slices.ContainsFunc(names, isOutputFolder)
}

func isOutputFolder(name string) bool {
	return isCache(name, true) || files.MatchesAny(outputFolders, strings.ToLower(name))
}
