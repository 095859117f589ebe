package workspace

import (
	"slices"
	"strings"
)

// purpose is what an ignored folder is for, which decides how a copy gets it.
type purpose int

const (
	otherFiles   purpose = iota
	disposable           // of no use to a trial, such as a cache that costs little to make again
	dependencies         // installed packages
	plainOutput          // build output, of a tool that leaves behind what a deleted source made
	managedBuild         // build output or a cache, of a tool that tracks what it has made
)

// A folderGroup is some folders that tools make, and that Lapwing treats alike.
type folderGroup struct {
	purpose purpose
	isCache bool     // they are ignored without any rule, and no snapshot looks into them
	names   []string // in lower case; may have one *, except for caches
}

// toolFolders is all the folders that are known by name. The first group that matches counts.
// Snapshots keep less of any of them, and their loss is not reported.
var toolFolders = []folderGroup{
	{purpose: disposable, isCache: true, names: []string{"__pycache__", ".pytest_cache", ".hypothesis", ".nyc_output", asideFolder}},
	{purpose: disposable, names: []string{"coverage", "htmlcov"}},
	{purpose: dependencies, isCache: true, names: []string{"node_modules", ".tox", ".nox"}},
	{purpose: dependencies, names: []string{"vendor"}},
	{purpose: managedBuild, isCache: true, names: []string{".gradle", ".mypy_cache", ".ruff_cache", ".parcel-cache", ".turbo"}},
	{purpose: plainOutput, names: []string{"target", "build", "build-*", "_build", ".build", "dist", "out", "obj", ".next", ".nuxt", ".svelte-kit"}},
	{purpose: otherFiles, names: []string{
		"cmake-build-*", "bin", "_site", "storybook-static",
		".output", ".angular", ".astro", ".docusaurus", ".expo", ".dart_tool", "deriveddata",
		"*.egg-info", ".eggs", "zig-out", "dist-newstyle", ".stack-work", "cmakefiles", "generated", "__generated__",
		"deps", "pods", "bower_components", ".yarn", ".pnpm-store", ".bundle", ".terraform", ".direnv", ".pixi",
		"venv", ".venv", "site-packages", "conda-meta", "__pypackages__", ".m2",
		"cache", ".*cache", "*-cache", "*_cache", "tmp", ".tmp", "temp", "log", "logs",
		"test-results", "test-reports", "playwright-report",
	}},
}

// npmOutputFolders are output only in an npm package. Elsewhere lib may be half of a Python environment.
var npmOutputFolders = []string{"lib", "es", "esm", "cjs"}

// groupOf returns the group that has a folder's name, if any does.
func groupOf(name string) (group folderGroup, found bool) {
	// Every folder of every walk is looked up, for which filepath.Match is too slow.
	matches := func(glob string) bool {
		prefix, suffix, hasStar := strings.Cut(glob, "*")
		rest, hasPrefix := strings.CutPrefix(name, prefix)
		return glob == name || hasStar && hasPrefix && strings.HasSuffix(rest, suffix)
	}
	for _, group := range toolFolders {
		if slices.ContainsFunc(group.names, matches) {
			return group, true
		}
	}
	return folderGroup{}, false
}

// isOutputFolder reports whether a folder is named as tools name what they make, in any case.
func isOutputFolder(name string) bool {
	_, found := groupOf(strings.ToLower(name))
	return found
}

func isCacheFolder(name string) bool {
	return slices.ContainsFunc(toolFolders, func(group folderGroup) bool {
		return group.isCache && slices.Contains(group.names, name)
	})
}
