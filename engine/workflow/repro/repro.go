// Package repro is all of `rankle repro`: it runs a job, captures it, shrinks the capture or else
// the job's Python, and writes the report with its repro.py.
package repro

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"rankle/engine/record"
	"rankle/engine/record/problem"
	"rankle/engine/run/runner"
	"rankle/engine/workflow"
	"rankle/engine/workflow/capture"
	"rankle/engine/workflow/report"
	"rankle/engine/workflow/shrink"
	"rankle/engine/workflow/shrink/reduce"
)

// The names of the small program.
const (
	ScenarioName = "small.star"
	ScriptName   = "small.py"
)

// Options need only a Packer.
type Options struct {
	// Budget limits all that comes after the job's own run.
	Budget time.Duration
	// Writable and Unconfined are those of shrink.Options, for when Python is shrunk.
	Writable   []string
	Unconfined bool
	// Store starts the runs that are kept: the job's, its capture's and the confirming one. It uses the same engine.
	Store  runner.Start
	Packer workflow.Packer
	// Lanes is that of shrink.Options.
	Lanes func(ctx context.Context, request record.Request, load runner.Load) int
	// Progress hears of each stage and each gain, on Make's own goroutine.
	Progress func(Progress)
}

// Stage is one of the things that Make does in turn.
type Stage string

// The stages.
const (
	StageJob     Stage = "job"
	StageCapture Stage = "capture"
	StageShrink  Stage = "shrink"
	StageReport  Stage = "report"
)

// Progress is where things stand. Its Sources are the best program so far, and empty until there is one.
type Progress struct {
	Stage Stage `json:"stage"`
	shrink.Progress
}

// Method says what was shrunk.
type Method string

// The methods.
const (
	ByCapture Method = "capture"
	ByPython  Method = "python"
	// ByScenario is for a file that was a scenario from the start.
	ByScenario Method = "scenario"
)

// Line is the job's line that one line of the small program stands for. It is zero for none.
type Line struct {
	record.Location
	Text string `json:"text"`
}

// Result is the smallest program found, and its report. Its JSON is a public format.
type Result struct {
	// Run is the id of the job's run. Verdict and Signature are the job's.
	Run       string         `json:"run"`
	Verdict   record.Verdict `json:"verdict"`
	Signature string         `json:"signature"`
	Fault     record.Fault   `json:"fault,omitempty"`
	Method    Method         `json:"method"`
	Source    string         `json:"source"`
	// Lines has an entry for each line of Source.
	Lines      []Line `json:"lines"`
	Statements int    `json:"statements"`
	// Before counts the statements of what was shrunk: the whole skeleton, the Python or the scenario.
	Before int `json:"statements_before"`
	// Confirmed tells that repro.py, run alone in an empty folder, failed the same way.
	Confirmed bool        `json:"confirmed"`
	Stopped   shrink.Stop `json:"stopped,omitempty"`
	Notices   []string    `json:"notices"`
	Seconds   float64     `json:"seconds"`
	// Capture, Shrink and Report are nil where that stage was not reached or not needed.
	Capture *capture.Result `json:"capture"`
	Shrink  *shrink.Result  `json:"shrink"`
	Report  *report.Report  `json:"report"`
	// Sources holds Source with the files that it loads, and Diagnosis is how it failed in its last run.
	Sources   record.Sources  `json:"-"`
	Diagnosis *record.Outcome `json:"-"`
}

type reproducer struct {
	Options
	run      runner.Start
	result   Result
	deadline time.Time
	// job holds the user's files, and best is the progress that last had a program.
	job  record.Sources
	best shrink.Progress
	// events are those of the runs that were stored after the job's, by their ids.
	events map[string][]record.Event
	runs   map[string]*record.Run
	// confirming is a run in which the result failed from a cold start, with the signature. It is nil until there is one.
	confirming *record.Run
	signature  string
}

// Make takes the first failing cell of a job, a script or a scenario. Once it has a program that may
// fail in the same way it always gives a result: cancelling ctx keeps the best so far, without a report.
func Make(ctx context.Context, run runner.Start, request record.Request, options Options) (*Result, error) {
	began := time.Now()
	r := &reproducer{Options: options, run: run, result: Result{Notices: []string{}}, events: map[string][]record.Event{}, runs: map[string]*record.Run{}}
	if r.Store == nil {
		r.Store = run
	}
	var err error
	if request.Job == nil && !request.Sources.IsScript() {
		err = r.fromScenario(ctx, request)
	} else {
		err = r.fromJob(ctx, request)
	}
	if err == nil && r.confirming != nil && ctx.Err() == nil {
		err = r.report(ctx)
	}
	switch {
	case err != nil && r.result.Source == "":
		return nil, err
	case ctx.Err() != nil:
		r.result.Stopped = shrink.StopInterrupted
	case err != nil:
		r.result.Stopped = shrink.StopTrouble
		r.notice("%s", strings.TrimSuffix(err.Error()+"; "+problem.Hint(err), "; "))
	}
	r.result.Seconds = time.Since(began).Seconds()
	return &r.result, nil
}

func (r *reproducer) fromScenario(ctx context.Context, request record.Request) error {
	r.startBudget()
	shrunk, err := shrink.Shrink(ctx, r.run, request, r.shrinkOptions(ScenarioName))
	if err != nil {
		return err
	}
	r.result.Run, r.result.Verdict, r.result.Signature = shrunk.Run, shrunk.Verdict, shrunk.Signature
	r.take(ByScenario, shrunk, nil)
	return nil
}

func (r *reproducer) fromJob(ctx context.Context, request record.Request) error {
	r.announce(StageJob, "running and recording")
	job, err := capture.Record(ctx, r.Store, request, runner.Hooks{})
	if err != nil {
		return err
	}
	outcome := job.Outcome()
	if !outcome.Verdict.Failed() {
		return problem.Usage("nothing to reproduce: the job passes (run %s)", job.Run.ID).
			WithHint("--expect all looks for silent failures, and --repeat 20 gives a rare one more chances")
	}
	r.job, r.result.Run, r.result.Verdict, r.result.Signature, r.result.Fault = job.Run.Request.Sources, job.Run.ID, outcome.Verdict, outcome.Signature, outcome.Fault
	r.startBudget()
	if done, err := r.byCapture(ctx, job); done || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	shrunk, err := shrink.Stored(ctx, r.run, job.Run, r.shrinkOptions(ScriptName))
	if err != nil {
		return r.explained(err)
	}
	r.take(ByPython, shrunk, shrunk.Script.Lines[shrunk.Sources.Main])
	return nil
}

// explained adds to the error of the last resort why it came to that.
func (r *reproducer) explained(err error) error {
	if len(r.result.Notices) == 0 || r.result.Source != "" || problem.Code(err) == problem.ExitInterrupted {
		return err
	}
	return &problem.Error{Code: problem.Code(err), Err: fmt.Errorf("%s, and its Python cannot be shrunk: %w", r.result.Notices[0], err), Hint: problem.Hint(err)}
}

func (r *reproducer) startBudget() { r.deadline = time.Now().Add(r.Budget) }

func (r *reproducer) shrinkOptions(path string) shrink.Options {
	options := shrink.Options{Path: path, Writable: r.Writable, Unconfined: r.Unconfined, NoExport: true, Store: r.store, Lanes: r.Lanes}
	if r.Budget > 0 {
		options.Budget = max(time.Until(r.deadline), time.Millisecond)
	}
	options.Progress = func(progress shrink.Progress) {
		if progress.Source != "" {
			r.best = progress
		}
		r.best.Effort = progress.Effort
		r.announce(StageShrink, progress.Step)
	}
	return options
}

// store keeps the run's events too, for a report.
func (r *reproducer) store(ctx context.Context, request record.Request, hooks runner.Hooks) (*record.Run, error) {
	var events []record.Event
	emit := hooks.Emit
	hooks.PartOf, hooks.Emit = "repro", func(event record.Event) error {
		if events = append(events, event); emit != nil {
			return emit(event)
		}
		return nil
	}
	run, err := r.Store(ctx, request, hooks)
	if run != nil {
		r.runs[run.ID], r.events[run.ID] = run, events
	}
	return run, err
}

func (r *reproducer) take(method Method, shrunk *shrink.Result, from []record.Location) {
	r.keep(method, shrunk.Sources, from)
	r.result.Shrink, r.result.Statements, r.result.Stopped = shrunk, shrunk.After, shrunk.Stopped
	if r.result.Notices = append(r.result.Notices, shrunk.Notices...); shrunk.Confirmed() {
		r.confirming, r.signature = r.runs[shrunk.Cold.Run], shrunk.Signature
	}
	if method != ByCapture {
		r.result.Before = shrunk.Before
	}
}

// keep makes a program the result so far.
func (r *reproducer) keep(method Method, sources record.Sources, from []record.Location) {
	text := sources.Files[sources.Main]
	r.result.Method, r.result.Source, r.result.Sources, r.result.Lines = method, text, sources, make([]Line, strings.Count(text, "\n"))
	for i, at := range from[:min(len(from), len(r.result.Lines))] {
		r.result.Lines[i] = Line{at, r.job.Line(at)}
	}
	r.result.Statements, _ = reduce.Size(text)
}

func (r *reproducer) report(ctx context.Context) error {
	r.announce(StageReport, "running repro.py alone in an empty folder")
	index := r.confirming.FirstFailing()
	cell := &r.confirming.Cells[index]
	r.result.Diagnosis, r.result.Fault = &cell.Outcome, cmp.Or(cell.Fault, r.result.Fault)
	made, err := report.Make(ctx, r.confirming, r.events[r.confirming.ID], report.Options{Packer: r.Packer, Confirm: r.run, Fault: r.result.Fault})
	if err != nil {
		return err
	}
	r.result.Report = made
	r.result.Confirmed = made.Script != nil && made.Script.Same > 0 && cell.Signature == r.signature
	return nil
}

func (r *reproducer) notice(format string, args ...any) {
	r.result.Notices = append(r.result.Notices, fmt.Sprintf(format, args...))
}

func (r *reproducer) announce(stage Stage, step string) {
	if r.best.Step = step; r.Progress != nil {
		r.Progress(Progress{stage, r.best})
	}
}
