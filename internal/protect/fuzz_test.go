package protect

import (
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func projectFiles(f *testing.F) (files []txtar.File) {
	for project := range gates {
		archive, err := txtar.ParseFile("testdata/" + project + ".txtar")
		must(f, err)
		files = append(files, archive.Files...)
	}
	return files
}

// Whatever an agent writes, mending gives a manifest with the original's test settings.
func FuzzMend(f *testing.F) {
	originals := map[string]string{}
	for _, file := range projectFiles(f) {
		if (Pins{}).policy().guarding(file.Name).guard == mixed {
			originals[file.Name] = string(file.Data)
			f.Add(file.Name, string(file.Data[:len(file.Data)/2]))
			f.Add(file.Name, string(slices.Concat(file.Data, file.Data)))
		}
	}
	f.Fuzz(func(t *testing.T, name, now string) {
		format, was := Pins{}.formatOf(name), originals[name]
		if altered, err := format.altered(was, format.mend(was, now)); len(altered) > 0 || err != nil {
			t.Errorf("still altered: %q, %v", altered, err)
		}
	})
}

// Whatever an agent writes, items lie within the source, and a text only adds to itself.
func FuzzScanRust(f *testing.F) {
	for _, file := range projectFiles(f) {
		f.Add(string(file.Data))
	}
	f.Add("mod a { #![cfg(x)] #[test fn r#\"/*")
	f.Fuzz(func(t *testing.T, source string) {
		for _, item := range scanRust(source) {
			if item.text != source[item.start:item.end] || !preserves(item, item) {
				t.Errorf("%+v", item)
			}
		}
	})
}
