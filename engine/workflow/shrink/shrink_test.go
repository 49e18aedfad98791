package shrink

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"rankle/engine/record"
	"rankle/engine/record/problem"
	"rankle/engine/run/runner"
	"rankle/engine/workflow/shrink/reduce"
)

// scripted stands in for the engine: it gives the outcome of one trial of a text.
type scripted func(text string, request record.Request) record.Outcome

func (trial scripted) run(_ context.Context, request record.Request, hooks runner.Hooks) (*record.Run, error) {
	if request.Stacks == nil {
		request.Stacks = []record.Stack{{Name: "here"}}
	}
	run := &record.Run{ID: "scripted", Request: request}
	for _, stack := range request.Stacks {
		one := request
		one.Stacks = []record.Stack{stack}
		cell := record.Cell{Stack: stack.Name, Device: "cpu", World: 2, Outcome: passes}
		for cell.Trials < max(1, request.Repeat) && (cell.Trials == 0 || hooks.Enough == nil || !hooks.Enough(&cell)) {
			cell.Trials++
			if outcome := trial(request.Sources.Files[request.Sources.Main], one); outcome.Verdict.Failed() {
				cell.Outcome, cell.Failed = outcome, cell.Failed+1
				cell.Signatures = []record.SignatureCount{{Signature: outcome.Signature, Verdict: outcome.Verdict, Count: cell.Failed}}
			}
		}
		cell.Cold = record.Tally{Trials: cell.Trials, Failed: cell.Failed}
		run.Cells = append(run.Cells, cell)
	}
	run.Verdict = run.Overall()
	return run, nil
}

var (
	passes = record.Outcome{Verdict: record.Pass}
	hangs  = record.Outcome{Verdict: record.Hang, Signature: "hang: in all_reduce", Phase: record.PhaseMain}
)

const padded = `def main(rank, world):
    x = torch.ones(4, device = device)
    print("first")
    dist.all_reduce(x)
    print("second")
    dist.barrier()

scenario(main)
`

func requestFor(text string) record.Request {
	return record.Request{Sources: record.Sources{Main: "a.star", Files: map[string]string{"a.star": text}}}
}

func mustShrink(t *testing.T, trial scripted, request record.Request) *Result {
	t.Helper()
	result, err := Shrink(t.Context(), trial.run, request, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if !result.Confirmed() || result.Export == nil || result.Export.Same == 0 {
		t.Fatalf("not confirmed: %+v", result)
	}
	return result
}

func holds(t *testing.T, source, kept, gone string) {
	t.Helper()
	if !strings.Contains(source, kept) || strings.Contains(source, gone) {
		t.Errorf("want %q without %q in\n%s", kept, gone, source)
	}
}

func TestAFlakyFailureDoesNotDriftToARareOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	result := mustShrink(t, func(text string, _ record.Request) record.Outcome {
		rate := 0.05
		if strings.Contains(text, "dist.all_reduce") {
			rate = 0.45
		}
		if random.Float64() < rate {
			return hangs
		}
		return passes
	}, requestFor(padded))
	holds(t, result.Source, "all_reduce", "print")
	holds(t, result.Source, "repeat = ", "barrier")
}

func TestSlownessUnderAShortLimitIsTakenBack(t *testing.T) {
	result := mustShrink(t, func(text string, request record.Request) record.Outcome {
		seemsStuck := request.HangAfter > 0 && request.HangAfter < 2
		if strings.Contains(text, "dist.all_reduce") || seemsStuck {
			return hangs
		}
		return passes
	}, requestFor(padded))
	holds(t, result.Source, "all_reduce", "print")
}

func TestACandidateMustPassOnTheControl(t *testing.T) {
	request := requestFor(strings.Replace(padded, `print("second")`, "expect_eq(x, 2)", 1))
	request.Stacks = []record.Stack{{Name: "bad"}, {Name: "good"}}
	result := mustShrink(t, func(text string, request record.Request) record.Outcome {
		if strings.Contains(text, "expect_eq") && (request.Stacks[0].Name == "bad" || !strings.Contains(text, "dist.all_reduce")) {
			return record.Outcome{Verdict: record.WrongValue, Signature: "wrong_value: values differ"}
		}
		return passes
	}, request)
	if holds(t, result.Source, "all_reduce", "print"); result.Control != "good" {
		t.Errorf("the control is %q", result.Control)
	}
}

func TestANewCheckErrorIsDroppedUnrun(t *testing.T) {
	text := strings.Replace(padded, `print("first")`, "if rank == 0:\n        dist.send(x, dst = 1)\n    else:\n        dist.recv(x, src = 0)", 1)
	result := mustShrink(t, func(text string, _ record.Request) record.Outcome {
		if strings.Contains(text, "dist.send") != strings.Contains(text, "dist.recv") && strings.Contains(text, "dist.all_reduce") {
			t.Errorf("ran one side alone:\n%s", text)
		}
		if strings.Contains(text, "dist.send") && strings.Contains(text, "dist.all_reduce") {
			return hangs
		}
		return passes
	}, requestFor(text))
	if holds(t, result.Source, "recv", "print"); result.Dropped == 0 {
		t.Error("no candidate was dropped")
	}
}

func TestAFailureOfColdStartsAloneIsShrunkCold(t *testing.T) {
	result := mustShrink(t, func(text string, request record.Request) record.Outcome {
		if strings.Contains(text, "dist.all_reduce") && request.Start != record.StartWarm {
			return hangs
		}
		return passes
	}, requestFor(padded))
	if holds(t, result.Source, "all_reduce", "print"); len(result.Notices) != 1 {
		t.Errorf("notices: %q", result.Notices)
	}
}

func TestTheBudgetBoundsTheWholeShrink(t *testing.T) {
	// Each trial takes a second of the test's own clock, and every statement is needed, so the search is long.
	text := padded
	for i := range 40 {
		text = strings.Replace(text, "    dist.barrier", fmt.Sprintf("    print(%d)\n    dist.barrier", i), 1)
	}
	var slow runner.Start = func(ctx context.Context, request record.Request, hooks runner.Hooks) (*record.Run, error) {
		return scripted(func(candidate string, _ record.Request) record.Outcome {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
			if strings.Count(candidate, "print(") >= 40 {
				return hangs
			}
			return passes
		}).run(ctx, request, hooks)
	}
	synctest.Test(t, func(t *testing.T) {
		for budget, confirmed := range map[time.Duration]bool{25 * time.Second: true, 4500 * time.Millisecond: false} {
			began := time.Now()
			result, err := Shrink(t.Context(), slow, requestFor(text), Options{Budget: budget})
			if err != nil || result.Stopped != StopBudget || result.Confirmed() != confirmed || time.Since(began) > budget {
				t.Errorf("with %s it took %s: %+v, %v", budget, time.Since(began), result, err)
			}
		}
		if _, err := Shrink(t.Context(), slow, requestFor(text), Options{Budget: time.Second / 2}); problem.Code(err) != problem.ExitCouldNotRun {
			t.Errorf("with no time for a first run: %v", err)
		}
	})
}

func TestASleepThatMakesARaceCertainIsKept(t *testing.T) {
	trials := 0
	var racy runner.Start = func(ctx context.Context, request record.Request, hooks runner.Hooks) (*record.Run, error) {
		return scripted(func(text string, _ record.Request) record.Outcome {
			sleeps := strings.Contains(text, "sleep(0.5)")
			if sleeps && hooks.Emit != nil {
				_ = hooks.Emit(record.Event{Kind: record.EventPosition, Position: &record.Position{State: record.Sleeping}})
				_ = hooks.Emit(record.Event{Kind: record.EventPosition, T: 0.5, Position: &record.Position{Steps: 1}})
			}
			if strings.Contains(text, "all_reduce") && !sleeps {
				trials++
			}
			if strings.Contains(text, "all_reduce") && (sleeps || trials%8 != 0) {
				return hangs
			}
			return passes
		}).run(ctx, request, hooks)
	}
	result, err := Shrink(t.Context(), racy, requestFor(strings.Replace(padded, `print("first")`, "sleep(0.5)", 1)), Options{})
	if err != nil {
		t.Fatal(err)
	}
	holds(t, result.Source, "sleep(0.5)", "print")
}

func TestLanesGiveTheSameResult(t *testing.T) {
	text := strings.Replace(padded, `print("first")`, "for i in range(50):\n        print(i)\n        dist.broadcast(x, src = 0)", 1)
	var needs scripted = func(text string, _ record.Request) record.Outcome {
		if strings.Contains(text, "all_reduce") && strings.Contains(text, "broadcast") && strings.Contains(text, "second") {
			return hangs
		}
		return passes
	}
	alone := mustShrink(t, needs, requestFor(text))

	// The first candidate is not judged until another has started beside it.
	second, once := make(chan struct{}), sync.Once{}
	result, err := Shrink(t.Context(), func(ctx context.Context, request record.Request, hooks runner.Hooks) (*record.Run, error) {
		switch {
		case hooks.Lane.Index > 0:
			once.Do(func() { close(second) })
		case hooks.Lane.Of > 0:
			<-second
		case request.Start == record.StartCold && request.Jobs != 1:
			t.Error("a confirming run does not run alone")
		}
		if hooks.Lane.Index == 2 {
			return scripted(func(string, record.Request) record.Outcome { return record.Outcome{Verdict: record.Timeout} }).run(ctx, request, hooks)
		}
		return needs.run(ctx, request, hooks)
	}, requestFor(text), Options{Lanes: func(context.Context, record.Request, runner.Load) int { return 4 }})
	if err != nil || result.Source != alone.Source {
		t.Errorf("with four lanes, one of them overloaded: %+v, %v\nwant\n%s", result, err, alone.Source)
	}
}

func TestStoppingKeepsTheBestSoFar(t *testing.T) {
	var always scripted = func(string, record.Request) record.Outcome { return hangs }
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	before, _ := reduce.Size(padded)
	cut, err := Shrink(ctx, always.run, requestFor(padded), Options{Progress: func(p Progress) {
		if p.Source != "" && p.Statements < before {
			cancel()
		}
	}})
	if err != nil || cut.Stopped != StopInterrupted || cut.After >= cut.Before || cut.Confirmed() {
		t.Errorf("interrupted: %+v, %v", cut, err)
	}
}

func TestALostMachineIsNotALostBug(t *testing.T) {
	var always scripted = func(string, record.Request) record.Outcome { return hangs }
	var lost runner.Start = func(ctx context.Context, request record.Request, hooks runner.Hooks) (*record.Run, error) {
		if !strings.Contains(request.Sources.Files[request.Sources.Main], "second") {
			return nil, errors.New("the connection was cut")
		}
		return always.run(ctx, request, hooks)
	}
	result, err := Shrink(t.Context(), lost, requestFor(padded), Options{})
	if err != nil || result.Stopped != StopTrouble || result.Confirmed() {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestOddsTellARateFromOneFarRarer(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	accepted := func(o odds, rate float64, closer bool) (share float64) {
		for range 1000 {
			for failed, trials := 0, 1; ; trials++ {
				if random.Float64() < rate {
					failed++
				}
				if held, decided := o.decide(failed, trials, closer); decided {
					if held {
						share += 0.001
					}
					break
				}
			}
		}
		return share
	}
	for _, trials := range []int{16, 24, 80} {
		o, rate := newOdds(8, trials), 8/float64(trials)
		for closer, most := range map[bool]float64{false: 0.1, true: 0.02} {
			if same, rare := accepted(o, rate, closer), accepted(o, rate/5, closer); same < 0.85 || rare > most {
				t.Errorf("at a rate of %.2f, closer %t, it accepts %.2f of the same and %.3f of the far rarer", rate, closer, same, rare)
			}
		}
	}
}

// moment is where one rank stands at some second.
type moment struct {
	t     float64
	steps int64
	phase record.Phase
	state record.State
	busy  bool
}

func timed(moments []moment) (watch stopwatch) {
	for _, at := range moments {
		_ = watch.hear(record.Event{Kind: record.EventPosition, T: at.t, Position: &record.Position{Steps: at.steps, Phase: at.phase, State: at.state, Busy: at.busy}})
	}
	return watch
}

func TestPaceLeavesRoomForTheLongestPause(t *testing.T) {
	const main = record.PhaseMain
	watch := timed([]moment{
		{t: 0, phase: record.PhaseStart}, {t: 9, steps: 1, phase: main}, {t: 9.1, steps: 1, phase: main}, {t: 11, steps: 2, phase: main},
		{t: 11.5, steps: 2, phase: main, busy: true}, {t: 31, steps: 3, phase: main}, {t: 60, steps: 3, phase: main},
	})
	limited := pace{original: &hangs, timing: &watch.timing, ownHangAfter: 30, ownTimeout: 600}
	if got, _ := limited.limits(); got != 8 {
		t.Errorf("after a pause of 2 s, and 20 s of computing, a hang takes %v s", got)
	}
}

func TestAStrayHangAtExitIsNotTakenForTheFailure(t *testing.T) {
	stray := record.Outcome{Verdict: record.Hang, Signature: record.ExitHang, Phase: record.PhaseExit}
	for _, repeat := range []int{0, 10} {
		trials, request := 0, requestFor(padded)
		request.Repeat = repeat
		result := mustShrink(t, func(text string, _ record.Request) record.Outcome {
			if trials++; trials == 1 {
				return stray
			} else if strings.Contains(text, "all_reduce") {
				return hangs
			}
			return passes
		}, request)
		if result.Signature != hangs.Signature {
			t.Errorf("with --repeat %d it followed %q", repeat, result.Signature)
		}
	}
}

func TestASleepIsNoPauseWhenTheNextCallIsHeardFirst(t *testing.T) {
	const main = record.PhaseMain
	watch := timed([]moment{
		{t: 0, steps: 1, phase: main, state: record.Sleeping}, {t: 2, steps: 1, phase: main, state: record.Blocked}, {t: 2, steps: 2, phase: main, state: record.Blocked},
	})
	if watch.pause != 1 || watch.sleep != 2 {
		t.Errorf("a sleep of 2 s gave %+v", watch.timing)
	}
}

func twoIfWaiting(_ context.Context, _ record.Request, load runner.Load) int {
	if load.Waits {
		return 2
	}
	return 1
}

func TestAHangsTrialsRunInPairsUntilLoadShows(t *testing.T) {
	var needs scripted = func(text string, _ record.Request) record.Outcome {
		if strings.Contains(text, "all_reduce") {
			return hangs
		}
		return passes
	}
	alone := mustShrink(t, needs, requestFor(padded))
	for _, beside := range []scripted{needs, func(string, record.Request) record.Outcome { return record.Outcome{Verdict: record.OOM} }} {
		var paired atomic.Int64
		result, err := Shrink(t.Context(), func(ctx context.Context, request record.Request, hooks runner.Hooks) (*record.Run, error) {
			if hooks.Lane.Of == 0 {
				return needs.run(ctx, request, hooks)
			}
			if paired.Add(1); request.Start == record.StartCold {
				t.Error("a confirming run does not run alone")
			}
			return beside.run(ctx, request, hooks)
		}, requestFor(padded), Options{Lanes: twoIfWaiting})
		if err != nil || result.Source != alone.Source || !result.Confirmed() || paired.Load() == 0 {
			t.Errorf("after %d trials in pairs: %+v, %v", paired.Load(), result, err)
		}
	}
}

func TestTheFirstRunsCountTowardsTheRate(t *testing.T) {
	trials, before := 0, 0
	var everyTenth scripted = func(string, record.Request) record.Outcome {
		if trials++; trials%10 == 0 {
			return record.Outcome{Verdict: record.Hang, Signature: record.ExitHang, Phase: record.PhaseExit}
		}
		return passes
	}
	request := requestFor(padded)
	request.Repeat = 100
	result, err := Shrink(t.Context(), func(ctx context.Context, request record.Request, hooks runner.Hooks) (*record.Run, error) {
		run, err := everyTenth.run(ctx, request, hooks)
		if cell := &run.Cells[0]; request.Start != record.StartCold {
			cell.Cold, cell.Warm = cell.Warm, cell.Cold
		}
		return run, err
	}, request, Options{Progress: func(p Progress) {
		if strings.HasPrefix(p.Step, "it fails in") {
			before = p.Trials
		}
	}})
	if err != nil || result.Original.Same != 8 || result.Original.Trials != 80 || before != 80 {
		t.Errorf("after %d trials: %+v, %v", before, result, err)
	}
}

func TestABarThatWasRaisedByLuckTakesNothingBack(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	s := newShrinker(scripted(func(string, record.Request) record.Outcome {
		if random.Float64() < 0.1 {
			return hangs
		}
		return passes
	}).run, Options{})
	s.setup.language, s.target = &starlark{name: "a.star", files: map[string]string{}}, target{verdict: hangs.Verdict, signature: hangs.Signature}
	s.pace.original, s.result.Original.Same, s.result.Original.Trials, s.odds = &hangs, 4, 100, newOdds(6, 8)
	s.history = []version{{candidate: candidate{text: padded}}}
	if stands, err := s.failsOften(t.Context(), s.best()); !stands || err != nil || s.odds.rate() > 0.3 {
		t.Errorf("it stands: %t, %v; the confirming runs expect a rate of %.2f", stands, err, s.odds.rate())
	}
}
