package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text"
)

// A cache is a folder that build tools must be able to write. Commands never
// get the user's own, which is code that the user will later run unconfined.
type cache struct {
	variable string // moves the cache
	path     string // where it is otherwise
	part     string // the subfolder that is written, if not the whole
	// reuse lets a moved cache read from the user's, as far as its tool can.
	reuse func(l *launch, users, moved string)
}

// caches lists each cache after any that usually contains it.
func caches(env []string) []cache {
	at := userDirsIn(env)
	usual := func(variable, path string) cache { return cache{variable: variable, path: at.or(variable, path)} }
	gopath, _, _ := strings.Cut(at.goEnv("GOPATH", under(at.home, "go")), ":")
	return []cache{
		{variable: "XDG_CACHE_HOME", path: at.cache, reuse: reuseBrowsers},
		{variable: "GOCACHE", path: at.goEnv("GOCACHE", under(at.nativeCache(), "go-build"))},
		{variable: "GOPATH", path: gopath, part: "pkg"},
		{variable: "GOMODCACHE", path: at.goEnv("GOMODCACHE", under(gopath, "pkg/mod")), reuse: reuseModules},
		usual("PIP_CACHE_DIR", under(at.nativeCache(), "pip")),
		usual("UV_CACHE_DIR", under(at.cache, "uv")),
		usual("npm_config_cache", at.or("NPM_CONFIG_CACHE", under(at.home, ".npm"))),
		usual("PNPM_HOME", under(at.home, ".local/share/pnpm")),
		usual("YARN_GLOBAL_FOLDER", under(at.home, ".yarn/berry")),
		usual("BUN_INSTALL_CACHE_DIR", under(at.home, ".bun/install/cache")),
		{variable: "CARGO_HOME", path: at.cargo(), reuse: reuseCargo},
		{variable: "MAVEN_USER_HOME", path: at.or("MAVEN_USER_HOME", under(at.home, ".m2")), reuse: reuseMaven},
		{variable: "GRADLE_USER_HOME", path: at.gradle(), reuse: reuseGradle},
	}
}

// arrangeCaches makes every cache writable. With overlays, it returns the
// folders that need one. Any other cache that the policy does not grant moves
// to the private folder.
func (l *launch) arrangeCaches(overlays bool) (overlaid []string, err error) {
	for _, c := range caches(l.config.Env) {
		if c.path != "" && !filepath.IsAbs(c.path) { // in the workspace, or "off"
			continue
		}
		written := files.Real(under(c.path, c.part))
		usable := c.path != "" && l.layout.at(written) != hidden
		switch {
		case usable && l.layout.at(written) == writable:
		case usable && slices.ContainsFunc(overlaid, func(outer string) bool { return files.Within(outer, written) }):
		case usable && overlays && isOurFolder(written):
			overlaid = append(overlaid, written)
		default:
			moved, err := l.grantPrivate("caches/"+strings.ToLower(c.variable), writable)
			if err != nil {
				return nil, err
			}
			l.setEnv(c.variable + "=" + moved)
			if c.reuse != nil {
				c.reuse(l, c.path, moved)
			}
			continue
		}
		// Its default may depend on a variable that has just changed.
		l.setEnv(c.variable + "=" + c.path)
	}
	if text.Getenv(l.config.Env, "UV_LINK_MODE") == "" {
		l.setEnv("UV_LINK_MODE=copy") // hard links cannot cross from a cache to the workspace
	}
	return overlaid, nil
}

// reuseModules serves Go modules from the user's cache, which has the layout of
// a module proxy.
func reuseModules(l *launch, users, _ string) {
	if downloads := under(users, "cache/download"); isFolder(downloads) {
		proxies := userDirsIn(l.config.Env).goEnv("GOPROXY", "https://proxy.golang.org,direct")
		l.setEnv("GOPROXY=file://" + downloads + "|" + proxies)
	}
}

func reuseBrowsers(l *launch, users, moved string) {
	l.link(users, moved, "ms-playwright", "Cypress")
}

func reuseCargo(l *launch, users, moved string) { l.link(users, moved, "config.toml", "config") }

func reuseMaven(l *launch, users, moved string) {
	l.setMavenPath("maven.repo.local", under(moved, "repository"))
	if repository := under(users, "repository"); isFolder(repository) {
		l.setMavenPath("maven.repo.local.tail", repository)
	}
}

// setMavenPath sets one of Maven's properties to a path. Maven's script splits MAVEN_OPTS at white space,
// quoted or not. Java reads quotes in _JAVA_OPTIONS, but announces that variable, so it is only the second choice.
func (l *launch) setMavenPath(property, path string) {
	if strings.ContainsAny(path, " \t\n") {
		l.addOptions("_JAVA_OPTIONS", "-D"+property+`="`+path+`"`)
		return
	}
	l.addOptions("MAVEN_OPTS", "-D"+property+"="+path)
}

func reuseGradle(l *launch, users, moved string) {
	l.link(users, moved, "gradle.properties", "init.gradle", "init.d")
	if isFolder(under(users, "caches/modules-2")) {
		l.setEnv("GRADLE_RO_DEP_CACHE=" + under(users, "caches"))
	}
}

// link shows entries of the user's folder, or their substitutes, in the moved one.
func (l *launch) link(users, moved string, names ...string) {
	for _, name := range names {
		target := under(users, name)
		if substitute, ok := l.substitutes[files.Real(target)]; ok {
			target = substitute
		}
		if exists(target) {
			_ = os.Symlink(target, filepath.Join(moved, name)) // it may be there from an earlier command
		}
	}
}
