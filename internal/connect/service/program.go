package service

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/spec"
)

// codeExtensions tell a server's program from the data files among its arguments, which it may write to.
var codeExtensions = strings.Fields(".py .pyz .js .mjs .cjs .ts .mts .cts .tsx .rb .php .pl .lua .sh .bash .go .java .jar .dll .exs .wasm")

// IsCode reports whether a file's name is that of a program.
func IsCode(path string) bool { return slices.Contains(codeExtensions, filepath.Ext(path)) }

// ProgramFiles returns the files in dir that a server's command runs, as paths from dir: each that it
// names, and where that leads if it is a link. Package protect follows what they import.
func ProgramFiles(dir string, command []string) (found []string) {
	folders := []string{dir}
	previous := ""
	for _, word := range wordsOf(command) {
		for _, folder := range folders {
			for _, candidate := range candidates(folder, previous, word) {
				if isProgram(candidate) {
					found = append(found, pathsInside(dir, candidate)...)
				}
			}
		}
		if info, err := os.Stat(files.From(dir, word)); err == nil && info.IsDir() { // as in: uv --directory srv run main.py
			folders = append(folders, files.From(dir, word))
		}
		previous = word
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// wordsOf returns a command's arguments, and the words within them, as of `sh -c` or --flag=value.
func wordsOf(command []string) (words []string) {
	for _, arg := range command {
		arg = spec.Expand(arg, os.Getenv)
		words = append(words, arg)
		parts := strings.FieldsFunc(arg, func(c rune) bool { return strings.ContainsRune(" \t\n=;&|()'\"", c) })
		if len(parts) > 1 {
			words = append(words, parts...)
		}
	}
	return words
}

// candidates lists the files that a word may stand for, in a folder and after another word.
func candidates(folder, previous, word string) []string {
	path := files.From(folder, word)
	switch filepath.Base(previous) {
	case "-m":
		module := files.From(folder, strings.ReplaceAll(word, ".", "/"))
		return []string{module + ".py", filepath.Join(module, "__main__.py")}
	case "node":
		return []string{path, path + ".js", filepath.Join(path, "index.js")}
	case "run":
		return []string{path, filepath.Join(path, "main.go")}
	}
	return []string{path}
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	return IsCode(path) || filepath.Ext(path) == "" && info.Mode()&0o100 != 0
}

// pathsInside returns those of a file's paths, as it is named and free of links, that lie in dir.
func pathsInside(dir, file string) (paths []string) {
	if path, inside := files.Below(dir, file); inside {
		paths = append(paths, path)
	}
	if path, inside := files.Below(files.Real(dir), files.Real(file)); inside {
		paths = append(paths, path)
	}
	return paths
}

// pythonSettings returns the variables that keep a Python server in dir from loading what an agent has planted there.
// bytecode is a folder that no agent can write, or nothing.
func pythonSettings(dir string, command []string, bytecode string) (env []string) {
	if bytecode != "" { // a file in __pycache__ is run in place of its frozen source
		env = append(env, "PYTHONPYCACHEPREFIX="+bytecode)
	}
	if runsInstalledModule(dir, wordsOf(command)) { // it would look in dir first for all that it imports
		env = append(env, "PYTHONSAFEPATH=1")
	}
	return env
}

// runsInstalledModule reports whether a command has Python run, with -m, a module that is in no folder which the command names.
func runsInstalledModule(dir string, words []string) bool {
	flag := slices.Index(words, "-m")
	isPython := func(word string) bool { return strings.HasPrefix(filepath.Base(word), "python") || word == "uv" }
	if flag < 0 || flag == len(words)-1 || !slices.ContainsFunc(words[:flag], isPython) {
		return false
	}
	holdsModule := func(folder string) bool {
		return slices.ContainsFunc(candidates(files.From(dir, folder), "-m", words[flag+1]), isProgram)
	}
	isScript := func(word string) bool { return filepath.Ext(word) == ".py" } // whose flag it then is
	return !holdsModule(".") && !slices.ContainsFunc(words[:flag], holdsModule) && !slices.ContainsFunc(words[:flag], isScript)
}
