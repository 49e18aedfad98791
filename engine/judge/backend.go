package judge

import (
	"fmt"
	"slices"
	"strings"

	"rankle/engine/judge/evidence"
	"rankle/engine/record"
)

var (
	// rejectedCall is how oneCCL's C API logs a call that it gave up. XCCL drops the return code, so nothing is raised.
	rejectedCall = re(`\|ERROR\| \[[^\]\n]*\] \[oneccl(?:All\w+|Reduce\w*|Broadcast|Send|Recv|GroupEnd)\] caught (?:std::exception: )?([^\n]*)`)
	// loggedError has the message of a failed check, which stands on the line after its condition.
	loggedError = re(`\|CCL_ERROR\| \S+ \S+: (?:condition [^\n]* failed\n([a-zA-Z][^\n]*)|([^\n]*))|\|ERROR\| \[[^\]\n]*\] ([^\n]*)`)
	// providerSearch is logged for each libfabric provider that oneCCL tries in vain, even when a later one works.
	providerSearch = re(`fi_getinfo error|skip OFI/SHM`)
	// setupFailed is all that XCCL raises when oneCCL's C API cannot set itself up.
	setupFailed = re(`xccl: oneccl\w+(?:\(\d+\))? failed`)
	cclPlace    = re(`^.*EXCEPTION: `)
)

// heedBackend corrects an outcome by what the backend has said beside it.
func heedBackend(t *evidence.Trial, out *record.Outcome) {
	if out.Verdict == record.Interrupted || out.Mistake || explainSetup(t, out) {
		return
	}
	ranks, words := loggedBy(t, rejection)
	switch {
	case len(ranks) > 0 && out.Verdict == record.Pass:
		out.Verdict, out.Kind, out.Signature = record.Error, kindDriver, sign(record.Error, "oneCCL: "+normalise(words))
		out.Summary = "nothing was raised, and the ranks went on without its result"
		leadWith(t, out, "rejected a call", ranks, words)
	case len(ranks) > 0 && (out.Verdict == record.WrongValue || out.Verdict == record.Hang):
		leadWith(t, out, "rejected a call", ranks, words)
	case out.Verdict == record.WrongValue:
		if ranks, words = loggedBy(t, complaint); len(ranks) > 0 {
			leadWith(t, out, "logged an error", ranks, words)
		}
	case out.Verdict == record.Pass:
		if ranks, words = loggedBy(t, complaint); len(ranks) > 0 {
			out.Notices = append(out.Notices, fmt.Sprintf("oneCCL logged an error on %s: %s", record.NameRanks(ranks), words))
		}
	}
}

func leadWith(t *evidence.Trial, out *record.Outcome, did string, ranks []int, words string) {
	out.Summary = fmt.Sprintf("oneCCL %s on %s: %s; %s", did, record.NameRanks(ranks), strings.TrimRight(words, "."), out.Summary)
	out.Culprits = record.Union(out.Culprits, ranks)
	out.Log = libraryLog(t.Ranks[ranks[0]].Output.String())
	advice := []string{"XCCL may drop oneCCL's return codes, so a call that fails raises nothing and leaves its tensors as they were."}
	if known, _, _ := recognise(words); known.hint != "" {
		advice = append(advice, known.hint)
	}
	out.Details = append(advice, out.Details...)
}

// loggedBy gives the ranks in whose output find finds something, and what it found for the first.
func loggedBy(t *evidence.Trial, find func(output string) string) (ranks []int, words string) {
	ranks = ranksWhere(t, func(rank *evidence.Rank) bool { return find(rank.Output.String()) != "" })
	if len(ranks) > 0 {
		words = quote(cclPlace.ReplaceAllString(find(t.Ranks[ranks[0]].Output.String()), ""))
	}
	return ranks, words
}

func rejection(output string) string {
	if match := rejectedCall.FindStringSubmatch(output); match != nil {
		return match[1]
	}
	return ""
}

func complaint(output string) string {
	for _, match := range loggedError.FindAllStringSubmatch(output, -1) {
		if words := strings.Join(match[1:], ""); !providerSearch.MatchString(words) {
			return words
		}
	}
	return ""
}

// explainSetup makes a trial could_not_run if its backend could not set itself up, and reports whether it did.
// A rank that has left, or failed for a reason of its own, is why its peers could not connect, so that outcome stands.
func explainSetup(t *evidence.Trial, out *record.Outcome) bool {
	var ranks []int
	var first shape
	var words string
	someLeft := len(ranksWhere(t, func(rank *evidence.Rank) bool { return rank.Exit != nil && !rank.Failed() })) > 0
	for _, rank := range t.Ranks {
		known, line, found := recogniseIn(setupShapes, setupEvidence(rank), anyShape)
		state := out.Ranks[rank.Rank].State
		ownFault := state == record.Raised || state == record.Died || slices.Contains(out.Culprits, rank.Rank)
		switch {
		case !found && ownFault && out.Verdict != record.WrongValue:
			return false
		case !found, state == record.Victim && (out.Verdict == record.WrongValue || someLeft):
			continue
		case ranks == nil:
			first, words = known, quote(cclPlace.ReplaceAllString(strings.TrimSpace(line), ""))
		}
		ranks = append(ranks, rank.Rank)
	}
	if ranks == nil {
		return false
	}
	if out.Signature != "" {
		out.Formerly = append(out.Formerly, out.Signature)
	}
	at := out.Ranks[ranks[0]].Location
	*out = record.Outcome{
		Verdict: record.CouldNotRun, Phase: out.Phase, Formerly: out.Formerly, Ranks: out.Ranks, Notices: out.Notices,
		Summary: fmt.Sprintf("%s could not set up the backend%s: %s", record.NameRanks(ranks), place(out.Phase, at), logHead.ReplaceAllString(words, "")),
		Details: []string{first.hint}, Log: libraryLog(t.Ranks[ranks[0]].Output.String()),
	}
	return true
}

// logHead is the time, the level and the source line that begin a line of oneCCL's log.
var logHead = re(`^.*\|(?:CCL_ERROR\| \S+ \S+:|ERROR\|) +`)

// setupEvidence is the text in which a fault of the set-up counts for this rank. The log of a rank that
// has gone on may hold errors that the backend got over.
func setupEvidence(rank *evidence.Rank) string {
	output := rank.Output.String()
	text := rejection(output)
	switch {
	case rank.Raised != nil && setupFailed.MatchString(rank.Raised.Message):
		return output
	case rank.Raised != nil:
		return text + "\n" + rank.Raised.Message
	case rank.Failed():
		if at := strings.LastIndex(output, "terminate called"); at >= 0 {
			return text + "\n" + output[at:]
		}
		return text + "\n" + strings.Join(logLines(cclStack.ReplaceAllString(output, ""), 1), "")
	}
	return text
}
