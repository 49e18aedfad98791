//go:build gpu

package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rankle/engine/record"
	"rankle/test/testenv"
)

func llamaJob(t *testing.T, args ...string) []string {
	script := filepath.Join(testenv.Root(), "test", "e2e", "testdata", "gpu_jobs", "llama.py")
	return slices.Concat([]string{"--", testenv.Python(t), "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2", script}, args)
}

func TestGPUJobWithAnExtraAllReduceNamesBothLines(t *testing.T) {
	shareGPU(t)
	cell := gpuVerdictOfJob(t, 1, slices.Concat([]string{"--share-gpu", "--hang-after", "20"}, llamaJob(t, "--fault"))...).Cells[0]
	// NCCL mostly waits for ever, and at times notices that a message has the wrong length.
	if !cell.Verdict.Failed() || cell.Fault != record.ProgramsFault || !slices.Contains(cell.Culprits, 0) || cell.Device == "cpu" {
		t.Errorf("%s on %s, with the culprits %v", cell.Verdict, cell.Device, cell.Culprits)
	}
	archiveWants(t, cell.Summary, "rank 0 called all_reduce at ", "llama.py:25 in step 2", "FSDP's all-gather of `model.layers.1`", "llama.py:26")
}

func TestGPUJobRunsAMatrixOfAllocatorSettings(t *testing.T) {
	shareGPU(t)
	matrix := strings.Fields("--share-gpu --env PYTORCH_ALLOC_CONF=expandable_segments:True --unset PYTORCH_ALLOC_CONF")
	run := gpuVerdictOfJob(t, 0, slices.Concat(matrix, llamaJob(t))...)
	for i, want := range []string{"expandable_segments:True", ""} {
		if fields := run.Cells[i].Fingerprints[1].Fields; fields["env.PYTORCH_ALLOC_CONF"] != want || fields["device.name"] == "" {
			t.Errorf("the ranks of cell %d had %v", i, fields)
		}
	}
}

func gpuVerdictOfJob(t *testing.T, code int, args ...string) *record.Run {
	home, run := t.TempDir(), &record.Run{}
	result := testenv.Rankle(t, home, append([]string{"run", "--json"}, args...)...)
	t.Log("\n" + testenv.Rankle(t, home, "show", "last").Stdout)
	if err := json.Unmarshal([]byte(result.Stdout), run); err != nil || result.Code != code {
		t.Fatalf("exit %d: %v\n%s", result.Code, err, result.Stderr)
	}
	return run
}
