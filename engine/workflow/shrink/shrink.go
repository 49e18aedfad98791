// Package shrink finds the smallest scenario or script that fails as a given one does. Packages reduce
// and python propose candidates; this one runs them on real ranks and decides whether the bug is the same.
package shrink

import (
	"cmp"
	"context"
	"errors"
	"time"

	"rankle/engine/lang/python"
	"rankle/engine/record"
	"rankle/engine/record/problem"
	"rankle/engine/run/runner"
	"rankle/engine/workflow/standalone"
)

// Options are all optional.
type Options struct {
	// Path is where the caller will write the result.
	Path string
	// Budget limits the whole shrink. The search ends early enough for the confirming runs.
	Budget time.Duration
	// Writable and Unconfined are those of record.Confinement, for the candidates of Python.
	Writable   []string
	Unconfined bool
	// Store runs the first and the confirming runs, so that they can be kept. It uses the same engine.
	Store runner.Start
	// Lanes is (*runner.Engine).Lanes. With it, candidates are tried side by side.
	Lanes func(ctx context.Context, request record.Request, load runner.Load) int
	// Progress hears of each step and each candidate, on Shrink's own goroutine.
	Progress func(Progress)
	// NoExport leaves it to the caller to confirm the result's export.
	NoExport bool
	// Propose is for a caller that wrote the scenario, and can write smaller ones. It offers them before the
	// search begins, and learns of each whether it fails in the same way.
	Propose func(offer func(text string) (kept bool, err error)) error
	// Present changes a scenario's text wherever it is handed over or stored. Its last call is for the result.
	Present func(text string) string
}

// Effort counts the work done so far.
type Effort struct {
	// Candidates were proposed, and Dropped of them never ran: they did not load, or check found a new fault.
	Candidates int `json:"candidates"`
	Dropped    int `json:"dropped"`
	// Trials counts every start of ranks, the first and the confirming runs included.
	Trials  int     `json:"trials"`
	Seconds float64 `json:"seconds"`
}

// Progress is where a shrink stands.
type Progress struct {
	Step string `json:"step"`
	// Source is the best program so far, and empty until the failure has been reproduced.
	Source     string `json:"source"`
	Statements int    `json:"statements"`
	Effort
	// Sources holds Source with the files that it loads.
	Sources record.Sources `json:"-"`
	// Request runs Sources in the failing cell.
	Request record.Request `json:"-"`
}

// Stop is why a search ended early.
type Stop string

// The reasons to stop.
const (
	StopBudget      Stop = "budget"
	StopInterrupted Stop = "interrupted"
	// StopTrouble means that trials could no longer be run. Notices say why.
	StopTrouble Stop = "could_not_run"
)

// Result is the smallest program found. Its JSON is a public format.
type Result struct {
	// Run is the id of the first run, of the scenario as it was given.
	Run       string         `json:"run"`
	Verdict   record.Verdict `json:"verdict"`
	Signature string         `json:"signature"`
	Source    string         `json:"source"`
	// Before and After count statements.
	Before int `json:"statements_before"`
	After  int `json:"statements_after"`
	// Control names the cell on which every candidate had to pass, if there was one.
	Control string `json:"control,omitempty"`
	// Original is the rate that was measured before the search.
	Original standalone.Rate `json:"original"`
	// Cold and Export are the rates of the result and of its Python. They are nil when not run.
	Cold    *standalone.Rate `json:"cold"`
	Export  *standalone.Rate `json:"export"`
	Stopped Stop             `json:"stopped,omitempty"`
	Notices []string         `json:"notices"`
	Effort
	// Script is set when Python was shrunk.
	Script *Script `json:"script,omitempty"`
	// Sources holds Source with the files that it still loads.
	Sources record.Sources `json:"-"`
	// Request runs Sources in the failing cell. For Python it is confined.
	Request record.Request `json:"-"`
}

// Confirmed reports whether the result failed in the same way from a cold start.
func (r *Result) Confirmed() bool { return r.Cold != nil && r.Cold.Same > 0 }

// version is a candidate that failed in the same way.
type version struct {
	candidate
	site   site
	timing timing
	tally  record.Tally
	// symptom is what later candidates are compared with.
	symptom symptom
}

type shrinker struct {
	Options
	run    runner.Start
	budget budget
	result Result
	setup  setup
	target target
	pace   pace
	odds   odds
	// firstRuns are those that looked for the failure.
	firstRuns []*record.Run
	// history ends with the best version.
	history []version
	// takenBack has the keys of candidates that were kept, and then did not stand up to a closer look.
	takenBack map[string]bool
	// otherwise says how the original last failed, when that was in another way.
	otherwise string
	// ranks is how many the original has, and step what was last announced.
	ranks int
	step  string

	ahead *lookahead
	// lane is where this copy of the shrinker runs its trials. doubtful says that load could have caused the outcome of one.
	lane     runner.Lane
	doubtful bool
	// inPairs says that a candidate's trials run two at a time.
	inPairs bool
}

// onLane gives a copy for trials beside others. It counts its own effort.
func (s *shrinker) onLane(lane runner.Lane) shrinker {
	beside := *s
	beside.lane, beside.result, beside.doubtful = lane, Result{}, false
	return beside
}

func newShrinker(run runner.Start, options Options) *shrinker {
	s := &shrinker{Options: options, run: run, budget: budget{began: time.Now(), whole: options.Budget}, result: Result{Notices: []string{}}}
	s.takenBack = map[string]bool{}
	if s.Store == nil {
		s.Store = run
	}
	return s
}

// Shrink runs a request, and shrinks the first of its cells that fails. Once the failure has been
// reproduced it always gives a result: cancelling ctx keeps the best so far, unconfirmed.
func Shrink(ctx context.Context, run runner.Start, request record.Request, options Options) (*Result, error) {
	s := newShrinker(run, options)
	return s.shrink(ctx, func(ctx context.Context) error {
		s.announce("running the " + request.Sources.Kind())
		var watch stopwatch
		failed, err := s.reproduce(ctx, request, &watch)
		if err != nil {
			return err
		}
		return s.begin(ctx, failed, &watch.timing)
	})
}

// Stored is Shrink for a run that has failed already, such as that of a job. The program is never run unconfined.
func Stored(ctx context.Context, run runner.Start, failed *record.Run, options Options) (*Result, error) {
	switch {
	case failed.Imported:
		return nil, problem.Usage("run %s came from a bundle, so its program is a stranger's", failed.ID).WithHint("replay it, and shrink the replay")
	case failed.FirstFailing() < 0:
		return nil, problem.Usage("nothing to shrink: the verdict of run %s is %s", failed.ID, failed.Verdict)
	}
	s := newShrinker(run, options)
	return s.shrink(ctx, func(ctx context.Context) error { return s.begin(ctx, failed, nil) })
}

func (s *shrinker) shrink(ctx context.Context, begin func(context.Context) error) (*Result, error) {
	limited, stop := s.budget.until(ctx, 0)
	defer stop()
	if err := begin(limited); err != nil && limited.Err() != nil && ctx.Err() == nil {
		return nil, problem.CouldNotRun("the budget of %s ran out before the failure had come often enough to shrink", s.Budget).WithHint("raise --budget")
	} else if err != nil {
		return nil, err
	}
	err := s.searchAndConfirm(limited)
	switch {
	case ctx.Err() != nil:
		s.result.Stopped = StopInterrupted
	case err != nil && limited.Err() != nil:
		s.result.Stopped = StopBudget
	case err != nil:
		s.result.Stopped = StopTrouble
		s.notice(err.Error())
	}
	s.announce("done")
	last := s.finished()
	s.result.Request = s.setup.request(s.setup.failing, last)
	s.result.Source, s.result.Sources, s.result.After = last.text, s.result.Request.Sources, s.setup.statements(last)
	s.result.Script = describe(last.script)
	return &s.result, nil
}

// searchAndConfirm goes back to an earlier version when the best one does not stand up to a
// closer look, and searches on from there with more care.
func (s *shrinker) searchAndConfirm(ctx context.Context) error {
	const mostSearches = 3
	for search := 1; ; search++ {
		if search <= mostSearches {
			if err := s.search(ctx); err != nil {
				return err
			}
		}
		doubt, err := s.confirm(ctx, search > mostSearches || s.result.Stopped == StopBudget)
		if err != nil || doubt == nil {
			return err
		}
		s.announce("going back to a version that fails reliably")
		if err := s.goBack(ctx, doubt); err != nil {
			return err
		}
		s.odds.caution++
	}
}

func (s *shrinker) search(ctx context.Context) error {
	searching, stop := s.budget.until(ctx, s.confirmingTime())
	defer stop()
	err := s.reduce(searching)
	switch {
	case err != nil && searching.Err() != nil && ctx.Err() == nil:
		s.result.Stopped = StopBudget
	case errors.Is(err, python.ErrBroken):
		s.notice("the search stopped short: " + err.Error())
	default:
		return err
	}
	return nil
}

// finished gives the best version as it is handed over.
func (s *shrinker) finished() candidate {
	c := s.setup.finished(s.best().candidate, s.odds)
	if s.Present != nil {
		c.text = s.Present(c.text)
	}
	return c
}

func (s *shrinker) best() version { return s.history[len(s.history)-1] }

func (s *shrinker) notice(text string) { s.result.Notices = append(s.result.Notices, text) }

func (s *shrinker) announce(step string) {
	s.step, s.result.Seconds = step, time.Since(s.budget.began).Seconds()
	if s.Progress == nil {
		return
	}
	progress := Progress{Step: step, Effort: s.result.Effort}
	if len(s.history) > 0 {
		best := s.finished()
		progress.Request = s.setup.request(s.setup.failing, best)
		progress.Source, progress.Sources, progress.Statements = best.text, progress.Request.Sources, s.setup.statements(best)
	}
	s.Progress(progress)
}

// store runs a request that is kept, and counts its trials.
func (s *shrinker) store(ctx context.Context, request record.Request, hooks runner.Hooks) (*record.Run, error) {
	hooks.PartOf = "shrink"
	return s.counted(s.Store)(ctx, request, hooks)
}

func (s *shrinker) counted(start runner.Start) runner.Start {
	return func(ctx context.Context, request record.Request, hooks runner.Hooks) (*record.Run, error) {
		run, err := start(ctx, request, hooks)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		for i := range run.Cells {
			s.result.Trials += run.Cells[i].Cold.Trials + run.Cells[i].Warm.Trials
		}
		return run, ctx.Err()
	}
}
