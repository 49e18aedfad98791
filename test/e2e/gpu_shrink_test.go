//go:build gpu

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"rankle/test/testenv"
	"rankle/test/testenv/padding"
)

func TestGPUShrinkKeepsRecordStream(t *testing.T) {
	t.Parallel()
	const ownStatements = 10
	home, folder := t.TempDir(), t.TempDir()
	result, _ := shrinkText(t, home, padding.Bury(shrinkRead(t, testenv.Case("record_stream_leak")), 1, 30, true), "--budget", "4m")
	if result.Signature != "leak: reserved" || result.After > 2*ownStatements || !strings.Contains(result.Source, ".record_stream(") {
		t.Errorf("%s with %d statements:\n%s", result.Signature, result.After, result.Source)
	}
	testenv.Rankle(t, home, "report", "last", "-o", folder, "--no-confirm")
	issue := shrinkRead(t, filepath.Join(folder, "issue.md"))
	t.Log(issue)
	for _, want := range []string{"* reserved: from", "o allocated: from", "GPU model: "} {
		if !strings.Contains(issue, want) {
			t.Errorf("issue.md lacks %q", want)
		}
	}
}

// The padding reads values too, so the line that waits need not be the case's own .item().
func TestGPUShrinkKeepsAHangBehindItsCollective(t *testing.T) {
	t.Parallel()
	const ownStatements = 7
	text := padding.Bury(shrinkRead(t, testenv.Case("item_behind_collective")), 1, 30, false)
	result, _ := shrinkText(t, t.TempDir(), text, "--share-gpu", "--budget", "4m", "--hang-after", "6")
	if !strings.HasPrefix(result.Signature, "hang: behind all_reduce") || result.After > 2*ownStatements || !strings.Contains(result.Source, "sleep(") {
		t.Errorf("%s with %d statements:\n%s", result.Signature, result.After, result.Source)
	}
}
