package script

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/lapwing/lapwing/internal/machine/script/child"
)

// The bundler's namespaces. It writes a file's name as NAMESPACE:NAME.
const (
	inSource  = "lapwing-source"
	inLibrary = "lapwing-library"
)

// noSourceMap overrules a script's own sourceMappingURL comment, which the bundler
// would follow.
const noSourceMap = "\n//# sourceMappingURL=about:blank"

var plainNames = strings.NewReplacer(inSource+":", "", inLibrary+":", libraryName+"/")

// A Program is a script and its library as one piece of JavaScript.
type Program struct {
	code      string
	sourceMap []byte
	parsedMap lazySourceMap
}

// GobEncode lets a program be kept, for this release of Lapwing alone.
func (p Program) GobEncode() ([]byte, error) {
	return append(child.AppendFrame(nil, child.Message, p.sourceMap), p.code...), nil
}

// GobDecode reads what GobEncode wrote.
func (p *Program) GobDecode(data []byte) error {
	_, sourceMap, err := child.ReadFrame(bufio.NewReader(bytes.NewReader(data)), nil)
	if err != nil {
		return err
	}
	code := data[child.FrameHeader+len(sourceMap):]
	*p = Program{code: string(code), sourceMap: sourceMap, parsedMap: newLazySourceMap(sourceMap)}
	return nil
}

// Build bundles src with what it uses of lib. It touches no disk and checks no
// types. Mistakes in the script are reported in [Problems].
func Build(src Source, lib Library) (Program, error) {
	if err := src.validate(); err != nil {
		return Program{}, err
	}
	b := bundle{src, lib}
	result := api.Build(api.BuildOptions{
		EntryPoints:    []string{"entry"},
		AbsWorkingDir:  "/",
		Outfile:        child.ProgramName,
		Bundle:         true,
		Format:         api.FormatIIFE,
		Platform:       api.PlatformNeutral,
		Target:         api.ES2023,
		Sourcemap:      api.SourceMapExternal,
		SourcesContent: api.SourcesContentExclude,
		LegalComments:  api.LegalCommentsNone,
		TsconfigRaw:    "{}",
		Plugins: []api.Plugin{{Name: "lapwing", Setup: func(build api.PluginBuild) {
			build.OnResolve(api.OnResolveOptions{Filter: ".*"}, b.resolve)
			build.OnLoad(api.OnLoadOptions{Filter: ".*"}, b.load)
		}}},
	})
	if len(result.Errors) > 0 {
		return Program{}, bundlerProblems(result.Errors)
	}
	var p Program
	for _, out := range result.OutputFiles {
		if path.Ext(out.Path) == ".map" {
			p.sourceMap = out.Contents
			p.parsedMap = newLazySourceMap(out.Contents)
		} else {
			p.code = string(out.Contents)
		}
	}
	return p, nil
}

// A bundle answers every question that the bundler would ask of the disk.
type bundle struct {
	src Source
	lib Library
}

func (b bundle) files(namespace string) map[string]string {
	if namespace == inLibrary {
		return b.lib
	}
	return b.src.Files
}

func (b bundle) resolve(args api.OnResolveArgs) (api.OnResolveResult, error) {
	namespace := args.Namespace
	importer := args.Importer
	target := args.Path
	if args.Kind == api.ResolveEntryPoint {
		return api.OnResolveResult{Namespace: inSource, Path: b.src.Entry}, nil
	}
	if target == libraryName {
		namespace = inLibrary
		importer = "index.ts"
		target = "./index"
	} else if part, ok := strings.CutPrefix(target, libraryName+"/"); ok && (namespace == inLibrary || importer == b.src.Entry) {
		namespace = inLibrary
		importer = "index.ts"
		target = "./" + part
	}
	name, err := resolve(importer, target)
	for _, candidate := range []string{name, strings.TrimSuffix(name, ".ts") + ".d.ts"} {
		if _, ok := b.files(namespace)[candidate]; ok {
			return api.OnResolveResult{Namespace: namespace, Path: candidate}, nil
		}
	}
	return api.OnResolveResult{}, fmt.Errorf("cannot import %q: %w", args.Path, cmp.Or(err, errors.New("no such file")))
}

func (b bundle) load(args api.OnLoadArgs) (api.OnLoadResult, error) {
	content := b.files(args.Namespace)[args.Path]
	switch {
	case path.Ext(args.Path) == ".json":
		return api.OnLoadResult{Loader: api.LoaderJSON, Contents: &content}, nil
	case !isCode(args.Path):
		content = "export {}"
	case strings.Contains(content, "sourceMappingURL"):
		content += noSourceMap
	}
	return api.OnLoadResult{Loader: api.LoaderTS, Contents: &content}, nil
}

func bundlerProblems(messages []api.Message) error {
	var problems Problems
	for _, m := range messages {
		at := m.Location
		message := plainNames.Replace(m.Text)
		if at == nil {
			return fmt.Errorf("build script: %s", message)
		}
		if strings.HasPrefix(message, "Top-level await") {
			message = "await is not available at the top level; move it into an async function"
		}
		column := columnAfter(at.LineText[:min(at.Column, len(at.LineText))])
		problems = append(problems, Problem{plainNames.Replace(at.File), at.Line, column, message})
	}
	return problems
}
