package workspace

const jobVariable = "LAPWING_TEST_JOB"

func runJob(string, []string) {}
