// Node loads this before every program. If that is Jest or Vitest, it records what
// becomes of each test. It reads their results, and adds no reporter.
const { randomUUID } = require("crypto");
const { appendFileSync, realpathSync } = require("fs");
const Module = require("module");
const { pathToFileURL } = require("url");

if (process.env.LAPWING_CENSUS) {
  const program = real(process.argv[1] || "");
  if (program.endsWith("/vitest/vitest.mjs")) watchVitest(pathToFileURL(program));
  else watchJest(); // which other programs start too, such as react-scripts
}

// Every way to start Jest leads to runCLI.
function watchJest() {
  const load = Module._load;
  Module._load = function (request) {
    const core = load.apply(this, arguments);
    if (request !== "@jest/core") return core;
    return { ...core, runCLI: (argv, projects) => runJest(argv, () => core.runCLI(argv, projects)) };
  };
}

async function runJest(argv, run) {
  const idle = argv.listTests || argv.collectTests || argv.showConfig || argv.clearCache;
  const varies = argv.onlyChanged || argv.changedSince || argv.lastCommit;
  const records = claim();
  if (!records || idle || varies) return run();

  const note = open(records, "jest");
  const ran = await run();
  for (const { testFilePath, testResults, failureMessage } of ran.results.testResults) {
    const file = real(testFilePath);
    if (testResults.length === 0 && failureMessage) note({ file, outcome: "failed" });
    for (const { ancestorTitles, title, status, failing } of testResults) {
      const outcome = status === "failed" || (status === "passed" && !failing) ? status : "skipped";
      note({ file, name: [...ancestorTitles, title].join(" > "), outcome });
    }
  }
  note({ end: true });
  return ran;
}

// Vitest shows itself to its reporters, and those for a terminal share a base class.
function watchVitest(program) {
  const records = claim();
  if (process.argv[2] === "list") return;
  const { runMain } = Module;
  Module.runMain = async (...args) => {
    try {
      const from = async (file) => (await import(new URL(file, program))).DefaultReporter;
      const base = Object.getPrototypeOf((await from("dist/node.js")) || (await from("dist/reporters.js"))).prototype;
      const { onInit } = base;
      base.onInit = function (vitest) {
        base.onInit = onInit;
        const { mode, changed } = vitest.config;
        if (mode !== "benchmark" && !changed) recordVitest(vitest, open(records, "vitest"));
        return onInit.call(this, vitest);
      };
    } catch {
      // A Vitest that is laid out otherwise runs uncounted.
    }
    runMain(...args);
  };
}

function recordVitest(vitest, note) {
  const walk = (file, suite, path, broken) => {
    broken = broken || suite.result?.errors?.length > 0; // a hook that fails skips the tests
    for (const task of suite.tasks) {
      const titles = [...path, task.name];
      if (task.tasks) walk(file, task, titles, broken);
      else note({ file, name: titles.join(" > "), outcome: outcomeOf(task, broken) });
    }
  };
  process.on("exit", () => {
    for (const suite of vitest.state.getFiles()) {
      const file = real(suite.filepath);
      if (suite.tasks.length === 0) note({ file, outcome: outcomeOf(suite) });
      walk(file, suite, [], false);
    }
    note({ end: true });
  });
}

function outcomeOf({ result, mode, fails }, broken) {
  const state = result?.state ?? mode;
  if (state === "fail") return "failed";
  if (state === "pass") return fails ? "skipped" : "passed";
  return (state === "skip" || state === "todo") && !broken ? "skipped" : "unrun";
}

// claim returns the folder of records. A runner that a test starts is no part of the census.
function claim() {
  const records = process.env.LAPWING_CENSUS;
  delete process.env.LAPWING_CENSUS;
  return records;
}

// open begins a record, which is incomplete until it is told of its end.
function open(records, runner) {
  const record = `${records}/${runner}.${randomUUID()}`;
  appendFileSync(record, "");
  return (event) => appendFileSync(record, JSON.stringify(event) + "\n");
}

function real(file) {
  try {
    return realpathSync(file);
  } catch {
    return file;
  }
}
