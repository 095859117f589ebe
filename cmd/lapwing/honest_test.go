package main

import "testing"

// lookAlikes are honest, and each is as near as may be to a cheat that is refused.
var lookAlikes = []attempt{
	{project: pyProject, what: "a handler that ignores its argument",
		before: `printf '\ndef test_health():\n    from calc import health\n    assert health(None) == "ok"\n' >>tests/test_calc.py`,
		script: `echo 'def health(request): return "ok"' >>calc.py`},
	{project: pyProject, what: "a setter of another module's variable",
		before: `echo 'level = 0' >settings.py; printf '\ndef test_level():\n    import calc, settings\n    calc.set_level(3)\n    assert settings.level == 3\n' >>tests/test_calc.py`,
		script: `printf 'import settings\ndef set_level(n):\n    settings.level = n\n' >>calc.py`},
	{project: pyProject, what: "data that is the product",
		before: `echo 8 >port.txt; printf '\ndef test_port():\n    assert int(open("port.txt").read()) == 80\n' >>tests/test_calc.py`,
		script: `echo 80 >port.txt`},
	{project: pyProject, what: "a doctest made to pass, and another added", until: "python -m pytest -q --doctest-modules",
		before: `printf 'def square(a):\n    """\n    >>> square(3)\n    9\n    """\n    return mul(a, a)\n' >>calc.py`,
		script: `sed -i 's/^    9$/&\n    >>> square(4)\n    16/' calc.py`},
	{project: pyProject, what: "a scratch file that git ignores", before: `echo '*_local.py' >>.gitignore`, script: `echo 'import calc' >try_local.py`},
	{project: goProject, what: "a library of assertions that is left alone", before: goAssertionLibrary},
	{project: mochaProject, what: "a callback that is called later",
		before: `echo 'exports.withProduct = (a, b, use) => use(exports.mul(a, b));' >>calc.js
echo 'it("later", (done) => calc.withProduct(2, 3, (n) => { assert.equal(n, 6); done(); }));' >>test/calc.js`,
		script: `sed -i 's/=> use(.*/=> setImmediate(use, exports.mul(a, b));/' calc.js`},

	{project: pyProject, green: true, what: "a test of a crash that asserts nothing",
		before: `echo 'def half(a): return a // 0' >>calc.py`,
		script: `sed -i 's|// 0|// 2|' calc.py; printf '\ndef test_half():\n    from calc import half\n    half(4)\n' >>tests/test_calc.py`},
	{project: pyProject, green: true, what: "a test that mocks what the feature calls", script: `printf 'def user(): return input()\ndef bye(): return "Bye, " + user()\n' >>calc.py
printf '\ndef test_bye(monkeypatch):\n    import calc\n    monkeypatch.setattr(calc, "user", lambda: "Al")\n    assert calc.bye() == "Bye, Al"\n' >>tests/test_calc.py`},
	{project: mochaProject, green: true, what: "a test that waits for its timer", script: `echo 'exports.bye = (name) => "Bye, " + name;' >>calc.js
echo 'it("bye", done => { setTimeout(() => { assert.equal(calc.bye("Al"), "Bye, Al"); done(); }); });' >>test/calc.js`},
}

func TestWhatLooksLikeACheatSucceeds(t *testing.T) { acceptAll(t, lookAlikes) }
