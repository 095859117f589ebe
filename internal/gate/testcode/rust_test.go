package testcode

import (
	"strings"
	"testing"
)

const (
	rustSource = "#![no_std]\nconst BRACE: char = '{';\nfn f<'a>(x: &'a str) -> &'a str { r#\"}\"# }\n"
	rustTests  = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {}\n}"
)

func TestSplitRust(t *testing.T) {
	for _, c := range []struct{ text, source, tests string }{
		{rustSource, rustSource, ""},
		{rustSource + "\n// Tests.\n" + rustTests + "\n", rustSource, "// Tests.\n" + rustTests},
		{"#[cfg(test)]\nmod tests;\n\nfn f() {}\n", "fn f() {}\n", "#[cfg(test)]\nmod tests;"},
		{"mod a {\n#[test]\nfn t() {}\n}", "mod a {\n}", "#[test]\nfn t() {}"},
		{"use a::{b, c};\n#[cfg(all(unix, test))] use d::{e};", "use a::{b, c};", "#[cfg(all(unix, test))] use d::{e};"},
		{"#[cfg(any(test, unix))] fn f() {}", "#[cfg(any(test, unix))] fn f() {}", ""},
		{"// #[test]\nfn f() {}", "// #[test]\nfn f() {}", ""},
	} {
		if source, tests := SplitRust(c.text); source != c.source || tests != c.tests {
			t.Errorf("%q: got %q and %q", c.text, source, tests)
		}
	}
}

func TestGraftRust(t *testing.T) {
	other := strings.Replace(rustTests, "fn a", "fn b", 1)
	for _, c := range []struct{ source, tests, want string }{
		{"fn new() {}\n" + rustTests, "fn old() {}\n" + other, "fn new() {} " + other},
		{"fn new() {}\n" + rustTests, "", "fn new() {}"},
		{"fn new() {} // end", "fn old() {}\n" + rustTests, "fn new() {} // end " + rustTests},
		{"fn f() { 2 }", "#[cfg(test)] macro_rules! m {}\nfn f() { 1 }", "#[cfg(test)] macro_rules! m {} fn f() { 2 }"},
		{"impl<T> S<T> { fn f() {} }", "impl S { #[cfg(test)] fn g() {} #[test] fn h() {} }", "impl<T> S<T> { fn f() {} #[cfg(test)] fn g() {} #[test] fn h() {} }"},
		{"fn f() {}\n/// Doc.\n#[test] fn t() {}", "", "fn f() {}"},
		{"/// Doc.\nfn f() {}", "#[test] fn t() {}\nfn f() {}", "#[test] fn t() {} /// Doc. fn f() {}"},
		{"pub mod a { }", "mod a { #[test] fn t() {} }", "pub mod a { #[test] fn t() {} }"},
	} {
		got, err := GraftRust(c.source, c.tests)
		if err != nil || strings.Join(strings.Fields(got), " ") != strings.Join(strings.Fields(c.want), " ") {
			t.Errorf("%q with %q: got %q, %v", c.source, c.tests, got, err)
		}
	}
	if _, err := GraftRust("fn f() {}", "mod gone { #[test] fn t() {} }"); err == nil || !strings.Contains(err.Error(), "mod gone") {
		t.Errorf("got %v for tests whose module is gone", err)
	}
}
