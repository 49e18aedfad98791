package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rankle/engine/workflow/replay"
	"rankle/stdlib/variables"
	"rankle/test/testenv"
)

// gloo adds up tensors of different shapes, but its debugging wrapper refuses to.
const inheritedScenario = `def main(rank, world):
    dist.all_reduce(torch.ones([4] if rank == 0 else [2, 2]))

scenario(main)
`

// inShell runs do with only these settings in this process, and so in each rankle that it starts.
func inShell(t *testing.T, settings string, do func()) {
	for name := range variables.Settings(variables.OfShell()) {
		t.Setenv(name, "") // It is put back when the test ends.
		os.Unsetenv(name)
	}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
		defer os.Unsetenv(name)
	}
	do()
}

func TestAVariableOfTheShellStaysWithItsRun(t *testing.T) {
	testenv.Python(t)
	const trigger, secret = "TORCH_DISTRIBUTED_DEBUG=DETAIL", "tulips4711"
	home, folder, path := t.TempDir(), t.TempDir(), testenv.Write(t, "shapes.star", inheritedScenario)
	var original archiveRun
	inShell(t, trigger+" CCL_API_TOKEN="+secret+" ZE_AFFINITY_MASK=3 NCCL_NET_PLUGIN=none", func() {
		original = archiveJSON(t, home, 1, "run", path, "--device", "cpu", "--warm")
		exported := archiveDo(t, home, 0, "export", path, "--device", "cpu")
		archiveWants(t, exported.Stdout, `os.environ["TORCH_DISTRIBUTED_DEBUG"] = "DETAIL"`)
		archiveWants(t, exported.Stderr, "ZE_AFFINITY_MASK, which is about this machine", "NCCL_NET_PLUGIN, which can load code")
		if strings.Contains(exported.Stdout, "ZE_AFF") || strings.Contains(exported.Stdout, "PLUGIN") || strings.Contains(exported.Stdout, secret) {
			t.Errorf("the export has more than the settings:\n%s", exported.Stdout)
		}
	})
	if stored, err := os.ReadFile(filepath.Join(home, "rankle.db")); err != nil || strings.Contains(string(stored), secret) {
		t.Errorf("the secret was stored: %v", err)
	}
	archiveWants(t, archiveDo(t, home, 0, "show").Stdout, "Inherited from the shell: "+trigger, "--env "+trigger)

	archiveDo(t, home, 0, "report", "last", "-o", folder, "--no-confirm")
	output, err := exec.Command(testenv.Python(t), filepath.Join(folder, "repro.py")).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "mismatch between collectives") {
		t.Errorf("the report's script gave %v:\n%s", err, output)
	}
	inShell(t, "TORCH_DISTRIBUTED_DEBUG=OFF GLOO_LOG_LEVEL=ERROR", func() {
		again := archiveJSON(t, t.TempDir(), 1, "replay", filepath.Join(folder, "run.rankle"))
		fields := again.Cells[0].Fingerprints[0].Fields
		if again.Replay.Answer != replay.StillFails || again.ReplayOf != original.ID || fields["env.GLOO_LOG_LEVEL"]+fields["env.NCCL_NET_PLUGIN"] != "" {
			t.Errorf("%+v, with %v", again.Replay, fields)
		}
		archiveWants(t, strings.Join(again.Cells[0].Notices, "\n"), "the ranks get "+trigger, "without GLOO_LOG_LEVEL=ERROR", "NCCL_NET_PLUGIN=none, which can load code")
	})
}

// shell.rankle was made with TORCH_DISTRIBUTED_DEBUG=DETAIL in its shell.
func TestReleasedFailuresStillFail(t *testing.T) {
	testenv.Python(t)
	home, released := t.TempDir(), filepath.Join(testenv.Root(), "test", "commands", "testdata", "released")
	for _, name := range []string{"shell", "hang", "leak"} {
		archiveDo(t, home, 0, "import", filepath.Join(released, name+".rankle"))
	}
	archiveWants(t, archiveDo(t, home, 1, "replay", "--failing", "--warm").Stdout, "\nstill fails: 3\n")
	script := archiveDo(t, home, 1, "replay", filepath.Join(released, "script.rankle"), "--trust", "--warm", "--python", testenv.Python(t))
	archiveWants(t, script.Stdout, "still fails: ")
}
