package spec

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// A rules file's scope is read from its front matter alone, and an error says where it is.
func FuzzScope(f *testing.F) {
	f.Add("applies_to: {tools: [shop.*], plans: a.ts}\nother: 1", "applies_to: {profiles: test}")
	f.Fuzz(func(t *testing.T, front, body string) {
		source := "---\n" + front + "\n---\n"
		scope, err := ParseScope("rules.md", source)
		if err != nil && !strings.HasPrefix(err.Error(), "rules.md") {
			t.Errorf("the error does not say where: %v", err)
		}
		if withBody, _ := ParseScope("rules.md", source+body); !reflect.DeepEqual(withBody, scope) {
			t.Errorf("%+v, and with its body %+v", scope, withBody)
		}
	})
}

// A setting reads just the variables that it is said to, and any text can be written so that it reads none.
func FuzzVariables(f *testing.F) {
	f.Add("Bearer $A${B_1}$$C ${D $")
	f.Fuzz(func(t *testing.T, setting string) {
		var read []string
		Expand(setting, func(name string) string {
			read = append(read, name)
			return "$OTHER"
		})
		escaped := strings.ReplaceAll(setting, "$", "$$")
		if !slices.Equal(read, VariablesIn(setting)) || Expand(escaped, nil) != setting {
			t.Errorf("it reads %q", read)
		}
	})
}
