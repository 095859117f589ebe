package detect

import (
	"path"
	"slices"

	"github.com/lapwing/lapwing/internal/files"
)

// deciders are the names of the files that [Suites] goes by, beside Python's manifests and npm's lock files.
var deciders = []string{
	"go.mod", "go.work", "Cargo.toml", "package.json", "GNUmakefile", "[Mm]akefile",
	"pom.xml", "mvnw", "build.gradle*", "settings.gradle*", "gradlew",
	".pytest.ini", "pytest.toml", "conftest.py", "*-requirements.txt", "hatch.toml", "tox.toml",
	"uv.lock", "poetry.lock", "pdm.lock", ".pdm-python", "pyvenv.cfg", "python",
}

// Deciding returns those of some changed paths that may have decided what [Suites] finds in dir.
// A change that has one would choose the gate by which it is judged.
func Deciding(dir string, changed []string) (deciding []string) {
	names := slices.Concat(deciders, pythonManifests)
	for _, manager := range packageManagers {
		names = append(names, manager.lockFiles...)
	}
	p := &project{dir: dir}
	testsDecide := !p.namesPytest() // unittest's commands depend on where the tests are
	for _, file := range changed {
		name := path.Base(file)
		isRequirements := path.Base(path.Dir(file)) == "requirements"
		shapesTests := name == "__init__.py" || pythonTestName().MatchString(name)
		if files.MatchesAny(names, name) || isRequirements || testsDecide && shapesTests {
			deciding = append(deciding, file)
		}
	}
	return deciding
}
