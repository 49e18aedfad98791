package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"rankle/test/testenv"
)

// BenchmarkWatchingCalls times a small all_reduce on a GPU in a group of one rank, where no transport hides the ledger.
func BenchmarkWatchingCalls(b *testing.B) {
	needsGPU(b)
	for _, mode := range []string{"script", "watch"} {
		b.Run(mode, func(b *testing.B) { inTurns(b, "all_reduce", "1", mode, 1) })
	}
}

// BenchmarkWatchingLlama times a step of a four-layer Llama under FSDP2, on two ranks that share a GPU.
// A narrow one leaves the device little to do, so the host's time shows unless the ranks' time slices set the pace.
func BenchmarkWatchingLlama(b *testing.B) {
	needsGPU(b)
	b.Run("width1024", func(b *testing.B) { inTurns(b, "width1024", "2", "watch", 2) })
	for _, size := range []string{"width512", "width256"} {
		b.Run(size, func(b *testing.B) { inTurns(b, size, "2", "watch", 6) })
	}
}

// BenchmarkWatchingTraining times a step of a small DDP job on the CPU.
func BenchmarkWatchingTraining(b *testing.B) { inTurns(b, "healthy", "2", "watch", 1) }

func needsGPU(b *testing.B) {
	if trialDevice() == "cpu" {
		b.Skip("it needs DEVICE=cuda or DEVICE=xpu")
	}
}

var turnTimes = regexp.MustCompile(`turns (\w+) ([-\d.e ]+)`)

// inTurns runs a loop under torchrun and under rankle at once, in so many copies each. They take turns, and each pair
// of turns gives a ratio. Several copies even out what luck gives one process, such as its place in memory.
func inTurns(b *testing.B, work, ranks, mode string, copies int) {
	folder := b.TempDir()
	pipe := func(i int) string { return filepath.Join(folder, strconv.Itoa(i%(2*copies))) }
	for i := range 2 * copies {
		if err := syscall.Mkfifo(pipe(i), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	first, err := os.OpenFile(pipe(0), os.O_RDWR, 0)
	if err != nil {
		b.Fatal(err)
	}
	defer first.Close()
	_, _ = first.WriteString(".")

	script, torchrun := trialFile("turns.py"), []string{"-m", "torch.distributed.run", "--standalone", "--nproc-per-node", ranks}
	under := slices.Concat([]string{"watch", "--hang-after", "600", "--", testenv.Python(b)}, torchrun, []string{script})
	if mode == "script" {
		under = []string{"run", script, "--ranks", ranks, "--hang-after", "600", "--"}
	}
	var commands []*exec.Cmd
	for i := 0; i < 2*copies; i += 2 {
		commands = append(commands,
			exec.Command(testenv.Python(b), slices.Concat(torchrun, []string{script, work, pipe(i), pipe(i + 1)})...),
			testenv.Command(b, b.TempDir(), slices.Concat(under, []string{work, pipe(i + 1), pipe(i + 2)})...))
	}
	outputs, ended := make([]bytes.Buffer, len(commands)), make(chan error, len(commands))
	for i, command := range commands {
		command.Dir, command.Stdout, command.Stderr = filepath.Join(testenv.Root(), "test", "jobs", "testdata", "training"), &outputs[i], &outputs[i]
		command.Env = append(command.Environ(), "OMP_NUM_THREADS=1", "TMPDIR="+folder, "PYTHONDONTWRITEBYTECODE=1")
		if err := command.Start(); err != nil {
			b.Fatal(err)
		}
		defer command.Process.Signal(syscall.SIGTERM) //nolint:errcheck // It has mostly ended.
		go func() {
			if err := command.Wait(); err != nil {
				ended <- fmt.Errorf("%w\n%s", err, &outputs[i])
				return
			}
			ended <- nil
		}()
	}
	for range commands {
		if err := <-ended; err != nil {
			b.Fatal(err)
		}
	}
	reportTurns(b, outputs)
}

// reportTurns takes the outputs of the plain and the watched copies, in turn.
func reportTurns(b *testing.B, outputs []bytes.Buffer) {
	if peak := regexp.MustCompile(`peak \d+ MiB`).FindString(outputs[0].String()); peak != "" {
		b.Log(peak)
	}
	loops := map[string][][]float64{}
	for i := range outputs {
		for _, loop := range turnTimes.FindAllStringSubmatch(outputs[i].String(), -1) {
			loops[loop[1]] = append(loops[loop[1]], readSeconds(loop[2]))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, copies := range loops {
		if len(copies) != len(outputs) || slices.ContainsFunc(copies, func(turns []float64) bool { return len(turns) != len(copies[0]) }) {
			b.Fatalf("%s: some of the %d copies' turns are missing: %v", name, len(outputs), copies)
		}
		var plain, watched, ratios, byCopy []float64
		for pair := range slices.Chunk(copies, 2) {
			plain, watched = append(plain, pair[0]...), append(watched, pair[1]...)
			for turn := range pair[0] {
				ratios = append(ratios, pair[1][turn]/pair[0][turn])
			}
			byCopy = append(byCopy, median(ratios[len(ratios)-len(pair[0]):]))
		}
		b.Logf("%s, each pair of copies: %.3f", name, byCopy)
		b.ReportMetric(median(plain)*1e6, name+"-plain-µs")
		b.ReportMetric(median(watched)*1e6, name+"-rankle-µs")
		b.ReportMetric(median(ratios), name+"-rankle/plain")
	}
}

func readSeconds(text string) (seconds []float64) {
	for word := range strings.FieldsSeq(text) {
		value, _ := strconv.ParseFloat(word, 64)
		seconds = append(seconds, value)
	}
	return seconds
}
