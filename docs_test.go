package lapwing_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func matches(t *testing.T, file, pattern string) (all []string) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(data), -1) {
		all = append(all, match[1])
	}
	return all
}

func listed(t *testing.T, format string) []string {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", format, ".", "./cmd/...", "./internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestEachGuaranteeNamesTestsThatExist(t *testing.T) {
	exists := map[string]bool{}
	for _, dir := range listed(t, "{{.Dir}}") {
		files, _ := filepath.Glob(dir + "/*_test.go")
		for _, file := range files {
			for _, name := range matches(t, file, `(?m)^func (Test\w+)`) {
				exists[name] = true
			}
		}
	}
	for _, name := range matches(t, "docs/internals/guarantees.md", "`(Test\\w+)`") {
		if !exists[name] {
			t.Errorf("there is no %s", name)
		}
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("docs/*/*.md")
	notInAnchor := regexp.MustCompile(`[^a-z0-9 _-]`)
	for _, page := range append(pages, "README.md", "CONTRIBUTING.md", "examples/README.md") {
		for _, link := range matches(t, page, `\]\(([^):\s]+)\)`) {
			file, anchor, _ := strings.Cut(link, "#")
			file = filepath.Join(filepath.Dir(page), file)
			if link[0] == '#' {
				file = page
			}
			_, err := os.Stat(file)
			found := err == nil && anchor == ""
			if err == nil && !found {
				for _, heading := range matches(t, file, `(?m)^#+ (.*)`) {
					found = found || strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor
				}
			}
			if !found {
				t.Errorf("%s links to %s", page, link)
			}
		}
	}
}
