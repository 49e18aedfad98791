package worker_test

import (
	"os/exec"
	"testing"

	"rankle/test/testenv"
)

func TestThePythonTests(t *testing.T) {
	for _, file := range []string{"confinement_test.py", "devices_test.py", "marks_test.py", "recorder_test.py", "ring_test.py", "shortcut_test.py", "streams_test.py", "watch_test.py", "xpu_test.py"} {
		if output, err := exec.Command(testenv.Python(t), "-B", file).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", file, err, output)
		}
	}
}
