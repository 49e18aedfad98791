package bench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rankle/engine/node/stack"
	"rankle/engine/record"
	"rankle/engine/run/runner"
	"rankle/engine/workflow/shrink"
	"rankle/engine/workflow/shrink/reduce"
	"rankle/test/testenv"
	"rankle/test/testenv/padding"
)

var ddminBudget = flag.Duration("ddmin", time.Minute, "how long BenchmarkShrink's baseline gets for each case")

// buriedCase is a failing case, and a PyTorch that it fails on where RANKLE_PYTHON's will not do.
type buriedCase struct {
	name, torch string
	// inStep says that calls may stand between the case's own without changing its failure.
	inStep bool
}

var buriedCases = []buriedCase{
	{"column_all_reduce", "", true},
	{"bloated_column", "", true},
	{"gather_strided", "2.7.1", true},
	{"reduce_scatter_avg", "2.7.1", true},
	{"fsdp_grad", "2.7.1", true},
	{"op_mismatch", "", true},
	{"debug_detail", "2.9.1", true},
	{"stacked_all_gather", "", true},
	{"size_mismatch", "", true},
	{"group_leak", "", true},
	{"skipped_collective", "", false},
	{"send_cycle", "", false},
	{"isend_dropped", "", false},
	{"local_sync_group", "2.9.1", false},
	{"local_sync_then_global", "", false},
	{"exit_hang", "2.7.1", false},
}

// BenchmarkShrink buries each failing case in harmless work, shrinks it, and gives the same file to
// line-by-line delta debugging with cold starts. It prints the rows of the table in docs/shrink.md.
func BenchmarkShrink(b *testing.B) {
	for seed, c := range buriedCases {
		b.Run(c.name, func(b *testing.B) {
			own, err := os.ReadFile(testenv.Case(c.name))
			if err != nil {
				b.Fatal(err)
			}
			request := record.Request{Device: "cpu", Stacks: []record.Stack{c.stack(b)}}
			buried := padding.Bury(string(own), uint64(seed), 36, c.inStep)
			signature, cell := signatureOf(b, withText(request, string(own)))
			size, _ := reduce.Size(string(own))
			before, _ := reduce.Size(buried)
			verdict, _, _ := strings.Cut(signature, ":")
			row := fmt.Sprintf("| `%s` | %s | %d | %d |", c.name, verdict, size, before)
			b.Run("rankle", func(b *testing.B) { row += shrunk(b, withText(request, buried), signature, 2*size) })
			b.Run("ddmin", func(b *testing.B) { row += baseline(b, cell, buried, signature) })
			fmt.Println(row)
		})
	}
}

func shrunk(b *testing.B, request record.Request, signature string, most int) string {
	var result *shrink.Result
	for b.Loop() {
		var err error
		e := runner.New()
		result, err = shrink.Shrink(b.Context(), e.Run, request, shrink.Options{Lanes: e.Lanes})
		if e.Close(); err != nil {
			b.Fatal(err)
		}
	}
	if result.Signature != signature || result.After > most || !result.Confirmed() || result.Export == nil || result.Export.Same == 0 {
		b.Errorf("want %q in at most %d statements, got %q, cold %+v, export %+v", signature, most, result.Signature, result.Cold, result.Export)
	}
	if testing.Verbose() || b.Failed() {
		fmt.Print(result.Source)
	}
	return fmt.Sprintf(" %d | %d | %.0f |", result.After, result.Trials, result.Seconds)
}

func (c buriedCase) stack(b *testing.B) record.Stack {
	stacks := os.Getenv("RANKLE_TEST_STACKS")
	if c.torch == "" {
		return stack.ForPython(testenv.Python(b))
	} else if stacks == "" {
		b.Skipf("it fails on PyTorch %s: set RANKLE_TEST_STACKS to a folder that holds %[1]s/bin/python", c.torch)
	}
	return stack.ForPython(filepath.Join(stacks, c.torch, "bin", "python"))
}

func withText(request record.Request, text string) record.Request {
	request.Sources = record.Sources{Main: "buried.star", Files: map[string]string{"buried.star": text}}
	return request
}

// signatureOf gives a case's own signature, and the request for the cell that fails.
func signatureOf(b *testing.B, request record.Request) (string, record.Request) {
	e := runner.New()
	defer e.Close()
	request.Start = record.StartWarm
	run, err := e.Run(b.Context(), request, runner.Hooks{Quick: true, Enough: func(cell *record.Cell) bool { return cell.Failed > 0 }})
	if err != nil || run.FirstFailing() < 0 {
		b.Fatalf("the case does not fail: %v", err)
	}
	return run.Cells[run.FirstFailing()].Signature, runner.Narrow(run, run.FirstFailing())
}

// baseline is Zeller and Hildebrandt's ddmin over lines. Like the shrinker, it holds the
// signature and pays nothing for a text that does not load. Each candidate gets one cold trial.
func baseline(b *testing.B, request record.Request, text, signature string) string {
	ctx, stop := context.WithTimeout(b.Context(), *ddminBudget)
	defer stop()
	e := runner.New()
	defer e.Close()
	request.Start, request.Repeat = record.StartCold, 1
	b.ReportMetric(0, "ns/op")
	began, trials, tried := time.Now(), 0, map[string]bool{}
	fails := func(lines []string) bool {
		text := strings.Join(lines, "")
		if tried[text] || ctx.Err() != nil {
			return false
		}
		tried[text] = true
		run, err := e.Run(ctx, withText(request, text), runner.Hooks{Quick: true})
		if err != nil || ctx.Err() != nil {
			return false
		}
		trials++
		return run.Cells[0].Signature == signature
	}
	lines := slices.Collect(strings.Lines(text))
	for parts := 2; ctx.Err() == nil; {
		reduced := false
		for part := 0; part < parts && !reduced; part++ {
			rest := slices.Delete(slices.Clone(lines), part*len(lines)/parts, (part+1)*len(lines)/parts)
			if reduced = len(rest) < len(lines) && fails(rest); reduced {
				lines, parts = rest, max(parts-1, 2)
			}
		}
		if !reduced && parts >= len(lines) {
			break
		} else if !reduced {
			parts = min(2*parts, len(lines))
		}
	}
	size, _ := reduce.Size(strings.Join(lines, ""))
	seconds := fmt.Sprintf("%.0f", time.Since(began).Seconds())
	if ctx.Err() != nil {
		seconds = fmt.Sprintf("over %.0f", ddminBudget.Seconds())
	}
	return fmt.Sprintf(" %d | %d | %s |", size, trials, seconds)
}
